"""The shop's classes. The Java peer's `bench` package declares the same ones."""

import enum
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Generic, TypeVar

from bolt import java

T = TypeVar("T")


@java.named("bench.Query")
@dataclass
class Query:
    id: int
    user_id: str
    keyword: str
    page_size: java.Int


@java.named("bench.Availability")
class Availability(enum.Enum):
    IN_STOCK = 0
    SOLD_OUT = 1
    WITHDRAWN = 2


@java.named("bench.Product")
@dataclass
class Product:
    id: int
    sku: str
    title: str
    remark: str | None
    seller_id: int | None
    stock: java.Int
    price: Decimal
    updated_at: java.Date
    availability: Availability
    tags: list[str]
    attributes: dict[str, Any]


@java.named("bench.Result")
@dataclass
class Result(Generic[T]):
    query_id: int
    success: bool
    code: str
    message: str | None
    data: T
