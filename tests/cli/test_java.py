"""The command against SOFABolt and SOFARPC."""

import json
import subprocess
import sys

import pytest

from tests.stubs.support import peer_classes, write_jar

PATIENT = "--timeout", "20"


@pytest.fixture
def call(cli, java_provider):
    address = java_provider.address()
    return lambda *arguments: cli("call", address, *arguments, *PATIENT)


@pytest.fixture
def call_afresh(java_provider):
    """In a process of its own, which has declared no class."""
    command = [sys.executable, "-m", "bolt", "call", java_provider.address(), *PATIENT]
    return lambda *arguments, stdin=None: subprocess.check_output([*command, *arguments], input=stdin)


def test_signatures(call):
    assert call("demo.Shop", "add", "2", "-3").json == -1
    assert call("demo.Shop", "f", "5", "-s", "int").json == "int 5"
    assert call("demo.Shop", "f", "null", "-s", "Long").json == "Long null"
    assert call("demo.Shop", "f", '["a"]', "-s", "String[]").json == "String[] [a]"
    assert "no method getOrder(long)" in call("demo.Shop", "getOrder", "1").complaint(1)


def test_a_result_goes_back_with_no_python_classes(call_afresh):
    order = call_afresh("demo.Shop", "getOrder", "2", "-s", "int")
    shipped = json.loads(order) | {"status": {"@class": "demo.Status", "name": "SHIPPED"}}
    assert json.loads(call_afresh("demo.Shop", "ship", "@-", stdin=order)) == shipped
    assert (shipped["id"], shipped["total"]["@value"]) == (2**53 + 1, "1234.50")
    types = "List<demo.Item>, Map<Long, demo.Item>"
    assert (
        call_afresh("demo.Shop", "count", '[{"quantity": 2}]', '{"7": {"quantity": 3}}', "-s", types)
        == b"5\n"
    )


def test_stubs_from_a_jar(cli, call_afresh, tmp_path):
    jar, module = write_jar(tmp_path / "api.jar", peer_classes("demo")), tmp_path / "shop_api.py"
    assert cli("stubs", jar, "demo.Shop", "--output", module).code == 0
    stubs = "--stubs", module, "--plain"
    order = call_afresh("demo.Shop", "getOrder", "1", *stubs)
    shipped = call_afresh("demo.Shop", "ship", "@-", *stubs, stdin=order)
    assert json.loads(shipped) == json.loads(order) | {"status": "SHIPPED"}
    assert call_afresh("demo.Shop", "count", '[{"quantity": 2}]', '{"7": {}}', *stubs) == b"2\n"


def test_json(call):
    item = {"sku": "A", "quantity": 2, "price": 0.5, "gift": True}
    doubled = call("demo.JsonShop", "twice", json.dumps(item), "-s", "demo.Item", "--serializer", "json")
    assert doubled.json == item | {"quantity": 4}


def test_an_exception(call):
    assert "demo.OutOfStock" in call("demo.Shop", "reserve", "A1").complaint(1)
    details, _ = json.JSONDecoder().raw_decode(call("demo.Shop", "reserve", "A1", "-v").err)
    assert details["exception"]["sku"] == "A1"
    assert "Shops.java" in details["exception"]["stackTrace"][0]


def test_sofabolt(cli, java_server):
    target = java_server.address(), *PATIENT
    class_of = "call", *target, "--class-name", "peer.ClassOf", "--message"
    assert cli(*class_of, "[1]", "-s", "int[]").json == "[I"
    assert cli(*class_of, "0", "-s", "Date").json == "java.util.Date"
    assert "2 of 2 answered" in cli("ping", *target, "-c", 2, "-i", 0).out
    assert "--introspection" in cli("list", *target).complaint(1)
    assert cli("bench", *target, "--warmup", 0, "-d", 0.2, "--rate", 100, "--json").json["succeeded"] == 20
