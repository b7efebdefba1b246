"""thriftpy2 with its compiled protocol and transport. Each thread has a connection.

With `codec`, both ends also decode and encode the body with the fastest library for that format.
"""

import io
from types import SimpleNamespace

import thriftpy2
from thriftpy2 import rpc
from thriftpy2.protocol import TCyBinaryProtocolFactory
from thriftpy2.transport import TCyFramedTransportFactory

from bench.systems import HOST, Tally, compute, in_batches, tls_context

# The framed transport matches the buffered one on small bodies and beats it on large ones.
FACTORIES = {"proto_factory": TCyBinaryProtocolFactory(), "trans_factory": TCyFramedTransportFactory()}
IDL = "service Echo {{ {0} echo(1: {0} body) oneway void note(1: {0} body) i64 take() }}"


def _service(workload):
    if workload.is_lookup:
        from bench.shop.structs import SCHEMA

        return SCHEMA.Shop
    source = IDL.format("string" if workload.request_type is str else "binary")
    return thriftpy2.load_fp(io.StringIO(source), "echo_thrift").Echo


def _codec(name, kind):
    if name == "protobuf":
        return kind.SerializeToString, kind.FromString
    if name == "snappy":
        import snappy

        pack, unpack = _codec("msgpack", kind)
        return lambda value: snappy.compress(pack(value)), lambda data: unpack(snappy.uncompress(data))
    import msgspec

    library = getattr(msgspec, name)
    return library.Encoder().encode, library.Decoder(kind).decode


def serve(port, workload, handler="def", codec=None, tls=None, style=None):
    tally, replies = Tally(), workload.replies
    methods = SimpleNamespace(note=tally.note, take=tally.take, find=lambda query: replies[query.id])
    if codec:
        encode, decode = _codec(codec, workload.request_type)
        methods.echo = lambda data: encode(decode(data))
    else:
        methods.echo = compute if handler == "computing" else lambda body: body
    settings = {"certfile": tls and f"{tls}/server.pem", **FACTORIES}
    rpc.make_server(_service(workload), methods, HOST, port, client_timeout=None, **settings).serve()


def connect_threads(ports, workload, threads, handler=None, codec=None, tls=None, style=None):
    service = _service(workload)
    settings = {"ssl_context": tls and tls_context(tls, server=False), **FACTORIES}

    def open_one():
        client = rpc.make_client(service, HOST, *ports, timeout=None, **settings)
        call = client.find if workload.is_lookup else client.echo
        if codec:
            encode, decode = _codec(codec, workload.request_type)
            return lambda body: decode(call(encode(body)))
        return in_batches(client.note, client.take) if style == "oneway" else call

    return [open_one() for _ in range(threads)]
