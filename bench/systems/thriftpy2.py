"""thriftpy2 with its compiled protocol and transport. Each thread has a connection.

With `codec`, both ends also decode and encode the body with the fastest library for that format.
"""

import io
from types import SimpleNamespace

import thriftpy2
from thriftpy2 import rpc
from thriftpy2.protocol import TCyBinaryProtocolFactory
from thriftpy2.transport import TCyFramedTransportFactory

from bench.bodies import annotation_of
from bench.systems import HOST, Tally, compute, in_batches, tls_context

# The framed transport matches the buffered one on small bodies and beats it on large ones.
FACTORIES = {"proto_factory": TCyBinaryProtocolFactory(), "trans_factory": TCyFramedTransportFactory()}
IDL = "service Echo {{ {0} echo(1: {0} body) oneway void note(1: {0} body) i64 take() }}"


def _service(body):
    source = IDL.format("string" if isinstance(body, str) else "binary")
    return thriftpy2.load_fp(io.StringIO(source), "echo_thrift").Echo


def _codec(name, body):
    if name == "protobuf":
        return type(body).SerializeToString, type(body).FromString
    if name == "snappy":
        import snappy

        pack, unpack = _codec("msgpack", body)
        return lambda value: snappy.compress(pack(value)), lambda data: unpack(snappy.uncompress(data))
    import msgspec

    library = getattr(msgspec, name)
    return library.Encoder().encode, library.Decoder(annotation_of(body)).decode


def serve(port, body, handler="def", codec=None, tls=None, style=None):
    tally = Tally()
    methods = SimpleNamespace(note=tally.note, take=tally.take)
    if codec:
        encode, decode = _codec(codec, body)
        methods.echo = lambda data: encode(decode(data))
    else:
        methods.echo = compute if handler == "computing" else lambda body: body
    settings = {"certfile": tls and f"{tls}/server.pem", **FACTORIES}
    rpc.make_server(_service(body), methods, HOST, port, client_timeout=None, **settings).serve()


def connect_threads(ports, body, threads, handler=None, codec=None, tls=None, style=None):
    service = _service(body)
    settings = {"ssl_context": tls and tls_context(tls, server=False), **FACTORIES}

    def open_one():
        client = rpc.make_client(service, HOST, *ports, timeout=None, **settings)
        echo = client.echo
        if codec:
            encode, decode = _codec(codec, body)
            return lambda body: decode(echo(encode(body)))
        return in_batches(client.note, client.take) if style == "oneway" else echo

    return [open_one() for _ in range(threads)]
