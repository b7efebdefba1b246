"""A server with two workers. It prints its address and the port of its metrics."""

import asyncio
import os

from prometheus_client import start_http_server

import bolt
from bolt.observe.prometheus import PrometheusTracer, exposed_registry

server = bolt.Server("127.0.0.1:0", tracer=PrometheusTracer(), drain_timeout=0)


@server.handler
async def pid_after(seconds: float) -> int:
    await asyncio.sleep(seconds)
    return os.getpid()


metrics, _ = start_http_server(0, "127.0.0.1", exposed_registry())
print(server.address, metrics.server_port, flush=True)
server.run(workers=2)
