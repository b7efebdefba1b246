"""One order passes through three servers, and its spans are printed as a tree.

Needs `pip install '.[opentelemetry]' opentelemetry-sdk`.
"""

import asyncio

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import bolt
from bolt.observe.opentelemetry import OpenTelemetryTracer

spans = trace.get_tracer("shop")


@bolt.service("shop.Stock")
class Stock:
    def count(self, sku: str) -> int:
        with spans.start_as_current_span("query the database"):
            return 3


@bolt.service("shop.Orders")
class Orders:
    def __init__(self, stock):
        self._stock = stock

    def place(self, sku: str) -> bool:  # On a thread, with a blocking client.
        return self._stock.count(sku) > 0


@bolt.service("shop.Storefront")
class Storefront:
    def __init__(self, orders):
        self._orders = orders

    async def buy(self, sku: str) -> str:  # On the event loop.
        return "ordered" if await self._orders.place(sku) else "sold out"


async def buy(sku):
    tracer = OpenTelemetryTracer()
    storefront, orders, stock = (bolt.Server("127.0.0.1:0", tracer=tracer) for _ in range(3))
    async with (
        bolt.AsyncClient(storefront.address, tracer=tracer) as to_storefront,
        bolt.AsyncClient(orders.address, tracer=tracer) as to_orders,
    ):
        with bolt.Client(stock.address, tracer=tracer) as to_stock:
            stock.add(Stock())
            orders.add(Orders(to_stock.proxy(Stock)))
            storefront.add(Storefront(to_orders.proxy(Orders)))
            async with stock, orders, storefront:
                return await to_storefront.proxy(Storefront).buy(sku)


def print_tree(finished, parent_id=None, depth=0):
    for span in finished:
        if (span.parent and span.parent.span_id) == parent_id:
            label = f"{'  ' * depth}{span.kind.name.lower()} {span.name}"
            print(
                f"{label:44} {(span.end_time - span.start_time) / 1e6:6.2f} ms  {span.context.trace_id:032x}"
            )
            print_tree(finished, span.context.span_id, depth + 1)


if __name__ == "__main__":
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    print(asyncio.run(buy("teapot")))
    print_tree(exporter.get_finished_spans())
