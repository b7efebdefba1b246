"""grpcio with generic handlers on plain bytes, which spares it the cost of protobuf."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import uvloop

from bench.systems import HOST

OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.enable_retries", 0), ("grpc.enable_channelz", 0)]


def serve(port, body, handler="async"):
    def listen(server, echo):
        method = grpc.unary_unary_rpc_method_handler(echo)
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Echo", {"echo": method})])
        server.add_insecure_port(f"{HOST}:{port}")
        return server

    async def echo_on_the_loop(request, _):
        return request

    async def main():
        server = listen(grpc.aio.server(options=OPTIONS), echo_on_the_loop)
        await server.start()
        await server.wait_for_termination()

    if handler == "async":
        uvloop.run(main())
    else:
        server = listen(grpc.server(ThreadPoolExecutor(4), options=OPTIONS), lambda request, _: request)
        server.start()
        server.wait_for_termination()


def _open(library, ports):
    channel = library.insecure_channel(f"{HOST}:{ports[0]}", OPTIONS)
    return channel.unary_unary("/Echo/echo")


async def connect(ports, body, **_):
    return _open(grpc.aio, ports)


def connect_threads(ports, body, threads, **_):
    return [_open(grpc, ports)] * threads
