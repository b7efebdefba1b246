"""The shop's classes as pydantic models, field for field."""

from dataclasses import fields

from pydantic import ConfigDict, create_model

from bench.shop.classes import Product, Query, Result
from bolt import java


def model_of(cls, **changed_types):
    name = f"{cls.__name__}Model"
    types = {field.name: field.type for field in fields(cls)} | changed_types
    model = create_model(name, __config__=ConfigDict(from_attributes=True), __module__=__name__, **types)
    return java.named(f"bench.{name}")(model)


QueryModel = model_of(Query)
ProductModel = model_of(Product)
# Not generic, since bolt 0.2.0 refuses a generic model and is measured too.
ResultModel = model_of(Result, data=list[ProductModel])

_product_models = {}


def page_model(result):
    """Pages share their products, as the dataclasses' do, so that both fill the processor's caches alike."""
    products = [
        _product_models.setdefault(each.id, ProductModel.model_validate(each)) for each in result.data
    ]
    return ResultModel(**vars(result) | {"data": products})
