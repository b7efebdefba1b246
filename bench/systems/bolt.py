"""bolt, with its default settings."""

import bolt
from bench.systems import HOST
from bench.systems.tracers import TRACERS


def echo_service(handler):
    @bolt.service("bench.Echo")
    class Echo:
        if handler == "async":

            async def echo(self, text: str) -> str:
                return text
        else:

            def echo(self, text: str) -> str:
                return text

    return Echo


def serve(port, body, handler="async", proxy=False, tracer=None, **_):
    kind = type(body)

    async def echo_on_the_loop(request: kind) -> kind:
        return request

    def echo_on_a_thread(request: kind) -> kind:
        return request

    server = bolt.Server(f"{HOST}:{port}", tracer=tracer and TRACERS[tracer]())
    if proxy:
        server.add(echo_service(handler)())
    else:
        route = {str: "java.lang.String", bytes: "[B"}.get(kind, kind)
        server.handler(route)(echo_on_the_loop if handler == "async" else echo_on_a_thread)
    server.run()


def _open(client_class, ports, handler="async", proxy=False, tracer=None, **options):
    client = client_class(
        [f"{HOST}:{port}" for port in ports], tracer=tracer and TRACERS[tracer](), **options
    )
    return client.proxy(echo_service(handler)).echo if proxy else client.invoke


async def connect(ports, body, **options):
    return _open(bolt.AsyncClient, ports, **options)


def connect_threads(ports, body, threads, **options):
    return [_open(bolt.Client, ports, **options)] * threads
