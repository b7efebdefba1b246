"""The constraints of `msgspec.Meta`. Imported only once a program has used one."""

import sys
from typing import Annotated, Any

from bolt.java._declarations import Conversion, new_cache
from bolt.java._fitting import plain_class
from bolt.java._mismatch import Mismatch
from bolt.java._shapes import Form, Scope, Shape, shape_of

_checks: dict[tuple[Any, ...], Conversion] = new_cache()


def constrained(annotation: Any, metadata: list[Any], scope: Scope) -> Shape:
    msgspec = sys.modules["msgspec"]
    shape = shape_of(annotation, scope)
    # The items have been checked on their own, so msgspec sees only the outermost class.
    cls = tuple if shape.form is Form.TUPLE else dict if shape.form is Form.MAP else plain_class(shape)
    constraints = tuple(each for each in metadata if _constrains(each, msgspec))
    if not constraints:
        return shape
    checked = Annotated[cls, *constraints]  # type: ignore[valid-type]

    def check(value: Any) -> Any:
        try:
            if value is not None:
                msgspec.convert(value, checked)
        except msgspec.ValidationError as error:
            raise Mismatch(str(error)) from None
        return value

    conversion = _checks.setdefault((cls, *map(repr, constraints)), Conversion(cls, None, check))
    return Shape(Form.REGISTERED, shape.cls, (shape,), conversion)


def _constrains(meta: Any, msgspec: Any) -> bool:
    limits = ("gt", "ge", "lt", "le", "multiple_of", "pattern", "min_length", "max_length", "tz")
    return isinstance(meta, msgspec.Meta) and any(getattr(meta, name) is not None for name in limits)
