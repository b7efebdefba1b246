"""anthunder's asyncio listener and client, on plain bytes. Its handlers always run on threads."""

import asyncio
import logging
from functools import partial

import anthunder
import anthunder.client.base
import anthunder.listener.base_listener
from mytracer import SpanContext

from bench.systems import HOST

SERVICE = "bench.Echo:1.0"

# Both constructors would register with a sidecar. When they cannot, they log an error and go on without one.
anthunder.client.base.MeshClient = anthunder.listener.base_listener.MeshClient = None
logging.disable(logging.ERROR)


class Echo(anthunder.BaseService):
    def echo(self, body):
        return body


def serve(port, workload):
    listener = anthunder.AioListener((HOST, port), "bench")
    listener.handler.register_interface(SERVICE, Echo)
    listener.run_forever()


def _open(method, ports):
    anthunder.SERVICE_MAP[SERVICE] = HOST, *ports
    trace = SpanContext(sofaTraceId="0" * 30)  # Making up an id would resolve the host's name.
    return partial(method, anthunder.AioClient("bench"), SERVICE, "echo", spanctx=trace, timeout_ms=10_000)


async def connect(ports, workload):
    submit = _open(anthunder.AioClient.invoke_async, ports)

    async def call(body):
        return (await asyncio.wrap_future(submit(body))).content

    return call


def connect_threads(ports, workload, threads):
    return [_open(anthunder.AioClient.invoke_sync, ports)] * threads
