"""thriftpy2 with its compiled protocol and transport. Each thread has a connection."""

import io
from types import SimpleNamespace

import thriftpy2
from thriftpy2 import rpc
from thriftpy2.protocol import TCyBinaryProtocolFactory
from thriftpy2.transport import TCyFramedTransportFactory

from bench.systems import HOST

# The framed transport matches the buffered one on small bodies and beats it on large ones.
FACTORIES = {"proto_factory": TCyBinaryProtocolFactory(), "trans_factory": TCyFramedTransportFactory()}


def _service(body):
    kind = "string" if isinstance(body, str) else "binary"
    return thriftpy2.load_fp(
        io.StringIO(f"service Echo {{ {kind} echo(1: {kind} body) }}"), "echo_thrift"
    ).Echo


def serve(port, body):
    handler = SimpleNamespace(echo=lambda body: body)
    rpc.make_server(_service(body), handler, HOST, port, client_timeout=None, **FACTORIES).serve()


def connect_threads(ports, body, threads):
    service = _service(body)
    return [rpc.make_client(service, HOST, *ports, timeout=None, **FACTORIES).echo for _ in range(threads)]
