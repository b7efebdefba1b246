"""The Python twins of the Java classes in the vectors."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from bolt import java


@java.named("demo.Status")
class Status(enum.Enum):
    NEW = enum.auto()
    PAID = enum.auto()
    SHIPPED = enum.auto()


@java.named("demo.Item")
@dataclass
class Item:
    sku: str
    quantity: java.Int
    price: float
    gift: bool


@java.named("demo.Order")
@dataclass
class Order:
    id: int
    customer: str
    status: Status
    total: Decimal
    created: java.Date
    items: list[Item]
    tags: dict[str, str]


def order(items=10):
    return Order(
        2**53 + 1,
        "Ada 张伟",
        Status.PAID,
        Decimal("1234.50"),
        datetime(2023, 11, 14, 22, 13, 20, 123000, UTC),
        [Item(f"SKU-{1000 + n}", n + 1, 9.99 + n, n % 2 == 0) for n in range(items)],
        {"channel": "web"},
    )
