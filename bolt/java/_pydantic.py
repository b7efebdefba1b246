"""pydantic's types and annotations. Imported only once a program has used one.

pydantic's own serializers say what is sent, and its validators what is accepted. bolt adds only the type
that the result has on the wire.
"""

import typing
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from typing import Any, get_args, get_origin

import pydantic
from pydantic.fields import FieldInfo

from bolt.errors import SerializationError
from bolt.java import _markers as markers
from bolt.java._declarations import Conversion, new_cache
from bolt.java._shapes import Form, Scope, Shape, converted, shape_of

# The classes that only stand in annotations, each with the type that its values have.
_MARKERS: dict[Any, Any] = {
    pydantic.EmailStr: str,
    pydantic.AwareDatetime: markers.ZonedDateTime,
    pydantic.NaiveDatetime: markers.LocalDateTime,
    pydantic.PastDatetime: datetime,
    pydantic.FutureDatetime: datetime,
    pydantic.PastDate: date,
    pydantic.FutureDate: date,
    pydantic.JsonValue: Any,
}
_JSON_TYPES: dict[Any, Any] = {"string": str, "integer": int, "number": float, "boolean": bool}
_SECRETS = (pydantic.Secret, pydantic.SecretStr, pydantic.SecretBytes)
_ENCODED: dict[Any, type] = {pydantic.EncodedBytes: bytes, pydantic.EncodedStr: str, pydantic.Json: str}

# A shape is a key of other caches, so an annotation must get the same Conversion every time.
_conversions: dict[Any, tuple[Any, Conversion]] = new_cache()


def shape_of_model(cls: Any, scope: Scope) -> Shape:
    if cls is pydantic.BaseModel:
        return Shape(Form.RECORD, cls)
    for decorator in cls.__pydantic_decorators__.model_serializers.values():
        if (result := _scalar_result(decorator.func, decorator.info.return_type)) is not Any:
            return _shape(cls, cls, scope, partial(_serialized, result=result, mode="json"))
    within = Scope(scope.variables, scope.expanding, validated=True)
    # To pydantic, `Result[T]` with the T of its own declaration is just `Result`.
    is_bound = not scope.variables.keys().isdisjoint(cls.__pydantic_generic_metadata__["parameters"])
    given = type_arguments(cls) if is_bound else cls.__pydantic_generic_metadata__["args"]
    return Shape(Form.RECORD, cls, tuple(shape_of(each, within) for each in given))


def type_arguments(model: Any) -> tuple[Any, ...]:
    generic = model.__pydantic_generic_metadata__
    return tuple(generic["args"] or generic["parameters"])


def shape_of_type(annotation: Any, scope: Scope) -> Shape:
    """The shape of a class that tells pydantic how to handle it, such as `HttpUrl`."""
    cls = get_origin(annotation) or annotation
    if cls in _MARKERS:
        return _validated(annotation, _MARKERS[cls], scope)
    if issubclass(cls, _SECRETS):
        return _shape(annotation, cls, scope, partial(_secret, annotation))
    if cls is pydantic.Json:
        return _shape(annotation, object, scope, partial(_serialized, result=str, mode="python"))
    # Some classes, such as IPvAnyAddress, have values of other classes.
    return _shape(annotation, object if cls.__name__.startswith("IPvAny") else cls, scope, _as_in_json)


def shape_of_annotated(annotation: Any, scope: Scope) -> Shape:
    inner, *given = get_args(annotation)
    metadata = [each for item in given for each in (item.metadata if isinstance(item, FieldInfo) else [item])]
    cls = _class_of(inner)
    for each in reversed(metadata):
        if isinstance(each, pydantic.PlainSerializer | pydantic.WrapSerializer):
            return _shape(annotation, cls, scope, partial(_by_serializer, each, inner))
        if result := _ENCODED.get(type(each)):
            return _shape(annotation, cls, scope, partial(_serialized, result=result, mode="python"))
        if _is_foreign_schema(each):
            return _shape(annotation, cls, scope, partial(_by_schema, inner))
    return _validated(annotation, inner, scope) if metadata else shape_of(inner, scope)


def _class_of(annotation: Any) -> type:
    cls = get_origin(annotation) or annotation
    return cls if isinstance(cls, type) and cls.__module__ not in ("typing", "types") else object


def _is_foreign_schema(metadata: Any) -> bool:
    is_pydantics = type(metadata).__module__.startswith("pydantic") and not isinstance(metadata, type)
    return hasattr(metadata, "__get_pydantic_core_schema__") and (
        not is_pydantics or isinstance(metadata, pydantic.GetPydanticSchema)
    )


def _validated(annotation: Any, plain: Any, scope: Scope) -> Shape:
    """For an annotation that adds only constraints or validators to a type."""
    shape = shape_of(plain, scope._replace(validated=True))
    if scope.validated:
        return shape
    conversion = _conversion(annotation, scope, lambda _: Conversion(plain, None, None))
    return Shape(Form.REGISTERED, shape.cls, (shape,), conversion)


def _shape(annotation: Any, cls: type, scope: Scope, make: Callable[[Any], Conversion]) -> Shape:
    return converted(cls, _conversion(annotation, scope, make), scope._replace(validated=True))


def _conversion(annotation: Any, scope: Scope, make: Callable[[Any], Conversion]) -> Conversion:
    """What `make` gives for the annotation's adapter, with pydantic's validation added where it is due."""
    key = annotation, scope.validated
    try:
        hash(key)
    except TypeError:
        key = id(annotation), scope.validated  # The entry keeps the annotation alive.
    if known := _conversions.get(key):
        return known[1]
    adapter = _adapter(annotation)
    conversion, validate = make(adapter), None if scope.validated else adapter.validate_python
    in_json = conversion.in_json and replace(conversion.in_json, decode=validate)
    _conversions[key] = annotation, (conversion := replace(conversion, decode=validate, in_json=in_json))
    return conversion


def _adapter(annotation: Any) -> Any:
    try:
        with suppress(pydantic.PydanticUserError):  # A class with a config of its own takes no other.
            return pydantic.TypeAdapter(annotation, config={"arbitrary_types_allowed": True})
        return pydantic.TypeAdapter(annotation)
    except (pydantic.PydanticUserError, ImportError) as error:
        raise SerializationError(f"pydantic cannot handle {annotation!r}: {error}") from None


def _dumper(adapter: Any, mode: str) -> Callable[[Any], Any]:
    return partial(adapter.dump_python, mode=mode, round_trip=True, warnings=False)


def _serialized(adapter: Any, *, result: Any, mode: str) -> Conversion:
    return Conversion(result, _dumper(adapter, mode), None, Conversion(Any, _dumper(adapter, "json"), None))


def _as_in_json(adapter: Any) -> Conversion:
    result, dump = Any, _dumper(adapter, "json")
    with suppress(pydantic.PydanticUserError):
        result = _JSON_TYPES.get(adapter.json_schema(mode="serialization").get("type"), Any)
    # Text passes as it is: a default such as `url: HttpUrl = "https://…"` has never been validated.
    return Conversion(result, lambda value: value if type(value) is str else dump(value), None)


def _by_serializer(serializer: Any, inner: Any, adapter: Any) -> Conversion:
    result = _scalar_result(serializer.func, serializer.return_type)
    if result is not Any and type(None) in get_args(inner):
        result |= None
    if not serializer.when_used.startswith("json"):
        return _serialized(adapter, result=result, mode="python")
    conversion = _serialized(adapter, result=result, mode="json")
    return replace(conversion, travels_as=inner, encode=None) if _can_travel(inner) else conversion


def _by_schema(inner: Any, adapter: Any) -> Conversion:
    """For a third party's annotation, which may or may not bring a serializer."""
    if _can_travel(inner) and "serialization" not in adapter.core_schema:
        return Conversion(inner, None, None)
    return _as_in_json(adapter)


def _can_travel(annotation: Any) -> bool:
    try:
        shape_of(annotation, Scope(validated=True))
    except SerializationError:
        return False
    return True


def _scalar_result(function: Any, declared: Any) -> Any:
    """The type that a serializer returns, if it says so and that is a scalar; else Any."""
    candidates = [declared, function]
    with suppress(NameError, TypeError):
        candidates.append(typing.get_type_hints(function).get("return"))
    for each in candidates:
        if isinstance(each, type) and not hasattr(each, "model_fields") and _can_travel(each):
            return each if shape_of(each).form is Form.SCALAR else Any
    return Any


def _secret(annotation: Any, _: Any) -> Conversion:
    """A secret's serializer gives a mask, so this is the one place where it is not followed."""
    cls = get_origin(annotation) or annotation
    aliases = (annotation, *getattr(cls, "__orig_bases__", ()))
    result = next((get_args(each)[0] for each in aliases if get_args(each)), Any)
    if issubclass(cls, pydantic.SecretStr | pydantic.SecretBytes):
        result = str if issubclass(cls, pydantic.SecretStr) else bytes

    def reveal(value: Any) -> Any:
        return value.get_secret_value() if isinstance(value, _SECRETS) else value

    return Conversion(result, reveal, None, is_secret=True)
