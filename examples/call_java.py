"""Calls a SOFARPC provider: `JAVA_PROVIDER=host:port python examples/call_java.py`.

The Java interface is tests/java/src/main/java/demo/Shop.java.
"""

import os
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

import bolt
from bolt import java


@java.named("demo.Order")
@dataclass
class Order:
    """Only the fields that this program needs."""

    customer: str
    total: Decimal


@java.named("demo.OutOfStock")
class OutOfStock(Exception):
    sku: str


@bolt.service("demo.Shop")
class Shop(Protocol):
    @bolt.method(name="getOrder")
    def get_order(self, items: java.Int) -> Order: ...

    def reserve(self, sku: str) -> None: ...


with bolt.Client(os.environ.get("JAVA_PROVIDER", "127.0.0.1:12200")) as client:
    shop = client.proxy(Shop)
    order = shop.get_order(2)
    print(f"{order.customer} owes {order.total}")
    try:
        shop.reserve("tea")
    except OutOfStock as error:
        print(f"No more {error.sku}")

    print("Without declarations:", client.call("demo.Shop", "add", 2, 3))
