import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bolt.discovery.address import Address, parse_address, parse_addresses


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10.0.0.1:12200", Address("10.0.0.1", 12200)),
        ("  10.0.0.1 : 12200 ,\n", Address("10.0.0.1", 12200)),
        ("BOLT://Orders.Example:12200/", Address("orders.example", 12200)),
        ("bolt://my_host:1/context?weight=0", Address("my_host", 1, weight=0)),
        ("host:1? weight = 200 &", Address("host", 1, weight=200)),
        ("[::1]:12200?weight=5", Address("::1", 12200, weight=5)),
        ("bolt://[0:0:0:0:0:0:0:1]:1", Address("::1", 1)),
        ("[fe80::1%eth0]:1", Address("fe80::1%eth0", 1)),
        ("unix:/run/My App.sock", Address(path="/run/My App.sock")),
        ("UNIX:///run/a.sock?weight=3", Address(path="/run/a.sock", weight=3)),
        ("unix:a.sock", Address(path="a.sock")),
        ("unix:12200", Address("unix", 12200)),
        ("h:1?uniqueId=&id=a,b:c%20/d", Address("h", 1, params={"uniqueId": "", "id": "a,b:c%20/d"})),
    ],
)
def test_reads_an_address_and_its_own_text(text, expected):
    assert parse_address(text) == expected
    assert str(parse_address(str(expected))) == str(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "it is empty"),
        ("localhost", "port is missing"),
        ("[::1]", "port is missing"),
        (":12200", "host is missing"),
        ("12200", "host is missing"),
        ("host:0", "from 1 to 65535"),
        ("host:65536", "from 1 to 65535"),
        ("host:http", "not 'http'"),
        ("::1:12200", r"\[::1\]:12200"),
        ("[::1:12200", r"\[::1\]:12200"),
        ("[::g]:1", "not a valid IP"),
        ("10.0.1:1", "not a valid IP"),
        ("a b:1", "not a valid host name"),
        ("a..b:1", "not a valid host name"),
        ("http://host:1", "scheme 'http'"),
        ("/run/a.sock", "write unix:/run/a.sock"),
        ("unix:", "path is missing"),
        ("a:1,b:2", "not a list"),
        ("host:1?weight=-1", "weight must be"),
        ("host:1?weight=0.5", "weight must be"),
        ("host:1?weight", "has no value"),
        ("host:1?timeout=0.5", "milliseconds"),
    ],
)
def test_a_wrong_address_says_what_is_wrong(text, cause):
    with pytest.raises(ValueError, match=cause) as error:
        parse_address(text)
    assert repr(text) in str(error.value)


@given(st.text(alphabet="ab1.:[]/?&=,; %\n²"))
def test_any_text_is_read_or_refused_by_name(text):
    try:
        address = parse_address(text)
    except ValueError as error:
        assert str(error).startswith("Bad address")
    else:
        assert str(parse_address(str(address))) == str(address)


def test_only_a_listener_may_ask_for_any_port():
    assert parse_address("127.0.0.1:0", listening=True) == Address("127.0.0.1", 0)


def test_lists():
    expected = [Address("a", 1), Address("b", 2, weight=7), Address("::1", 3)]
    assert parse_addresses("bolt://a:1, b:2?weight=7;[::1]:3;") == expected
    assert parse_addresses(iter([expected[0], "b:2?weight=7\n[::1]:3"])) == expected
    assert parse_addresses(expected[0]) == expected[:1]
    assert parse_addresses([]) == []


@pytest.mark.parametrize("wrong", [12200, None, b"a:1", [("a", 1)]])
def test_what_is_not_text_is_refused(wrong):
    with pytest.raises(TypeError, match="must be text"):
        parse_addresses(wrong)


def test_an_address_is_a_value():
    address = parse_address("a:1?timeout=5")
    assert {address, pickle.loads(pickle.dumps(address))} == {address}
    assert address != parse_address("a:1?timeout=6")


@pytest.mark.parametrize(("query", "seconds"), [("timeout=1500", 1.5), ("timeout=0", None), ("", None)])
def test_the_providers_timeout(query, seconds):
    assert parse_address(f"a:1?{query}").timeout == seconds


def test_warm_up_is_a_step():
    address = parse_address("a:1?weight=200&startTime=1000000&warmupTime=5000&warmupWeight=10")
    assert address.warm_at == 1005
    assert [address.weight_at(now) for now in (0, 1005, 1005.001)] == [10, 10, 200]


def test_warm_up_needs_all_its_parameters():
    address = parse_address("a:1?startTime=1000000&warmupTime=5000")
    assert (address.warm_at, address.weight_at(0)) == (None, 100)
