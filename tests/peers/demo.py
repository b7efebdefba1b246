"""Python's side of the Java peer's `demo` package."""

import enum
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from bolt import java


@java.named("demo.Status")
class Status(enum.Enum):
    NEW = "NEW"
    PAID = "PAID"
    SHIPPED = "SHIPPED"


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


def sample_order(items):
    """The order of the vectors, as `demo.Order.sample` makes it."""
    return Order(
        id=2**53 + 1,
        customer="Ada 张伟",
        status=Status.PAID,
        total=Decimal("1234.50"),
        created=datetime(2023, 11, 14, 22, 13, 20, 123_000, UTC),
        items=[Item(f"SKU-{1000 + i}", i + 1, 9.99 + i, i % 2 == 0) for i in range(items)],
        tags={"channel": "web"},
    )
