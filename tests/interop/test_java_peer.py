"""Java calls Java, so that a failure elsewhere is known to be bolt's and not the peer's."""

import subprocess

import pytest

from tests.peers.jvm import JavaError, Jvm, make_keystore

both_dialects = pytest.mark.parametrize("dialect", [3, 4])


@both_dialects
@pytest.mark.parametrize(
    "options", [{}, {"protocol": 2}, {"protocol": 2, "crc": True}, {"snappy": True}], ids=str
)
def test_bare_client_calls_bare_server(jvm, java_server, options):
    order = jvm.call("demo.Order.sample", items=2)
    with jvm.new("peer.BareClient", address=java_server.address(), **options) as client:
        for style in ("sync", "future", "callback"):
            assert client.invoke(value=order, type="demo.Order", style=style) == {
                "type": "demo.Order",
                "value": order,
            }


@both_dialects
@pytest.mark.parametrize("style", ["sync", "future", "callback"])
@pytest.mark.parametrize(
    ("service", "serializer"),
    [("demo.Shop", "hessian2"), ("demo.JsonShop", "json"), ("demo.ProtoShop", "protobuf")],
)
def test_consumer_calls_provider(jvm, java_provider, service, serializer, style):
    address = java_provider.address()
    with jvm.new(
        "peer.Consumer", service=service, serializer=serializer, style=style, address=address
    ) as shop:
        assert shop.call(method="echo", arguments=["张伟"])["value"] == "张伟"


def test_load_stops_at_its_limit(jvm, java_provider):
    with jvm.new("peer.Consumer", address=java_provider.address()) as shop:
        shop.startLoad(method="record", threads=2, maxCalls=20, maxSeconds=30)
        java_provider.recorded(count=20)
        assert shop.stopLoad() == {"succeeded": 20, "failures": {}}
        shop.startLoad(method="hold", threads=1, maxCalls=1, maxSeconds=30)
        java_provider.recorded(count=21)
        java_provider.open(gate="java-0")
        assert shop.stopLoad()["succeeded"] == 1


def test_mutual_tls(jvm, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    keystore = make_keystore(tmp_path / "store.p12", certificate=certificate, key=key, authority=certificate)
    with jvm.new("peer.BareServer", keystore=keystore, mutual=True) as server:
        with jvm.new("peer.BareClient", address=server.address(), keystore=keystore) as client:
            assert client.invoke(value="hello")["value"] == "hello"
        with jvm.new("peer.BareClient", address=server.address()) as plain, pytest.raises(JavaError):
            plain.invoke(value="hello")


def test_a_mistyped_argument_is_refused(jvm):
    with pytest.raises(JavaError, match=r"\[itmes\] do not fit"):
        jvm.call("demo.Order.sample", itmes=2)


@pytest.mark.usefixtures("jvm_for")
def test_the_peer_exits_when_its_stdin_closes():
    with Jvm() as jvm:
        jvm.new("peer.BareServer")
        jvm.process.stdin.close()
        assert jvm.process.wait(30) == 0
