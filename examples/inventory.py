"""The service that the two web apps call: `python examples/inventory.py`."""

import os
from dataclasses import dataclass

import bolt
from bolt import java

ADDRESS = os.environ.get("INVENTORY", "127.0.0.1:12200")


@java.named("com.shop.Product")
@dataclass
class Product:
    sku: str
    in_stock: java.Int


@java.named("com.shop.UnknownProduct")
class UnknownProduct(Exception):
    pass


@bolt.service("com.shop.Inventory")
class Inventory:
    def __init__(self) -> None:
        self._stock = {"tea": 12, "coffee": 0}

    @bolt.method(idempotent=True)
    async def find(self, sku: str) -> Product:
        if sku not in self._stock:
            raise UnknownProduct(f"There is no product {sku!r}")
        return Product(sku, self._stock[sku])


if __name__ == "__main__":
    server = bolt.Server(ADDRESS)
    server.add(Inventory())
    server.on_start(lambda: print("Serving on", server.address, flush=True))
    server.run()
