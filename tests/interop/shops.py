"""The Java peer's three services, implemented in Python. They are also the proxies' interfaces."""

import asyncio
from dataclasses import replace

from google.protobuf.wrappers_pb2 import Int64Value, StringValue

import bolt
from bolt import java
from tests.peers.demo import Item, Order, Status, sample_order


@bolt.service("demo.Shop")
class Shop:
    def __init__(self, name="python"):
        self.name = name
        self.recorded = asyncio.Queue()
        self.gate = asyncio.Event()

    async def echo(self, text: str) -> str:
        return text

    @bolt.method(name="add")
    def plus(self, a: int, b: int = 1) -> int:
        return a + b

    @bolt.method(name="f")
    async def f_int(self, value: java.Int) -> str:
        return f"int {value}"

    @bolt.method(name="f")
    async def f_long(self, value: int) -> str:
        return f"long {value}"

    @bolt.method(name="f")
    async def f_boxed(self, value: int | None) -> str:
        return f"Long {'null' if value is None else value}"

    @bolt.method(name="f")
    async def f_list(self, value: list[str]) -> str:
        return f"List [{', '.join(value)}]"

    @bolt.method(name="f")
    async def f_array(self, value: java.Array[str]) -> str:
        return f"String[] [{', '.join(value)}]"

    @bolt.method(name="getOrder")
    async def get_order(self, items: java.Int) -> Order | None:
        return None if items < 0 else sample_order(items)

    async def ship(self, order: Order) -> Order:
        return replace(order, status=Status.SHIPPED)

    async def count(self, items: list[Item], more: dict[int, Item]) -> java.Int:
        return sum(item.quantity for item in [*items, *more.values()])

    async def reserve(self, sku: str) -> None:
        if not sku:
            raise ValueError("the 编号 is empty")
        raise java.Throwable("demo.OutOfStock", f"{sku} is out of stock", fields={"sku": sku})

    async def record(self, text: str) -> None:
        self.recorded.put_nowait(text)

    async def hold(self, text: str) -> str:
        self.recorded.put_nowait(bolt.context().remaining)
        await self.gate.wait()
        return text

    @bolt.method(name="whoAmI")
    async def who_am_i(self) -> str:
        return self.name

    async def baggage(self, key: str) -> str | None:
        value = bolt.context().response_baggage["seen"] = bolt.context().baggage[key]
        return value

    @bolt.method(name="property")
    async def header(self, key: str) -> str | None:
        return bolt.context().headers.get(key)


@bolt.service("demo.JsonShop")
class JsonShop:
    async def echo(self, text: str) -> str:
        return text

    @bolt.method(name="add")
    async def plus(self, a: int, b: int) -> int:
        return a + b

    @bolt.method(name="whoAmI")
    async def who_am_i(self) -> str:
        return "python"

    async def twice(self, item: Item) -> Item:
        return replace(item, quantity=2 * item.quantity)

    async def fail(self, message: str) -> str:
        raise ValueError(message)


@bolt.service("demo.ProtoShop")
class ProtoShop:
    async def echo(self, text: StringValue) -> StringValue:
        return text

    async def length(self, text: StringValue) -> Int64Value:
        return Int64Value(value=len(text.value))

    async def fail(self, message: StringValue) -> StringValue:
        raise ValueError(message.value)


OVERLOADS = [
    ("f_int", "int", 5, "int 5"),
    ("f_long", "long", 5, "long 5"),
    ("f_boxed", "java.lang.Long", 5, "Long 5"),
    ("f_boxed", "java.lang.Long", None, "Long null"),
    ("f_list", "java.util.List", ["a", "b"], "List [a, b]"),
    ("f_array", "[Ljava.lang.String;", ["a", "b"], "String[] [a, b]"),
]
"""The Python method, the Java parameter, an argument and the answer."""
