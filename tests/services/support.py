"""A service for these tests, and a server and a client around any service."""

from contextlib import asynccontextmanager
from dataclasses import dataclass

import pytest

import bolt
from bolt import java

with_arguments = pytest.mark.parametrize("serializer", ["hessian", "json"])


@java.named("services.Line")
@dataclass
class Line:
    sku: str
    unit_count: java.Int


@java.named("services.SoldOut")
class SoldOut(Exception):
    def __init__(self, sku):
        super().__init__(f"{sku} is sold out")
        self.sku = sku


@bolt.service("services.Stock")
class Stock:
    def __init__(self, name="stock"):
        self._name = name

    async def name(self) -> str:
        return self._name

    @bolt.method(name="getLine")
    def get_line(self, sku: str, count: java.Int = 1) -> Line:
        return Line(sku, count)

    async def total(self, lines: list[Line], *, extra: int = 0, factor: int) -> int:
        return factor * sum(line.unit_count for line in lines) + extra

    async def echo(self, value):
        return value

    def reserve(self, sku: str) -> None:
        if sku == "gone":
            raise SoldOut(sku)
        if not sku:
            raise ValueError('the "编号" is empty')

    @bolt.method(name="f")
    async def f_int(self, value: java.Int) -> str:
        return "int"

    @bolt.method(name="f")
    async def f_long(self, value: int) -> str:
        return "long"

    @bolt.method(name="f")
    async def f_two(self, first: str, second: str) -> str:
        return "two"


def server_of(*services, **options):
    server = bolt.Server("127.0.0.1:0", drain_timeout=0, **options)
    for service in services:
        server.add(service)
    return server


@asynccontextmanager
async def client_of(*services, connect=bolt.AsyncClient, **options):
    async with server_of(*services) as server, connect(server.address, timeout=20, **options) as client:
        yield client
