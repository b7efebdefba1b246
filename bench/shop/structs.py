"""The shop's classes as Thrift structs."""

from dataclasses import is_dataclass
from datetime import datetime
from decimal import Decimal
from enum import Enum
from pathlib import Path

import thriftpy2

SCHEMA = thriftpy2.load(str(Path(__file__).with_name("shop.thrift")))


def to_thrift(value):
    match value:
        case Decimal():
            return str(value)
        case datetime():
            return round(value.timestamp() * 1000)
        case Enum():
            return value.value
        case dict():
            return {key: str(each) for key, each in value.items()}
    if not is_dataclass(value):
        return value
    struct = getattr(SCHEMA, type(value).__name__)
    return struct(**{name: to_thrift(each) for name, each in vars(value).items()})
