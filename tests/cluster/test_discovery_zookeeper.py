import asyncio
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import aclosing
from urllib.parse import quote_plus

import pytest
from kazoo.security import make_acl

from bolt.discovery import ServiceKey, ZooKeeper
from bolt.discovery.address import Address, parse_address
from bolt.errors import ConnectError

ORDERS = ServiceKey("com.shop.Orders")
FIRST, SECOND = Address("127.0.0.1", 1), Address("127.0.0.1", 2)


@pytest.fixture
def registry(zookeeper, root):
    return ZooKeeper(zookeeper.url + root)


@pytest.fixture(autouse=True)
def no_thread_is_left(request):
    if "jvm" in request.fixturenames:
        request.getfixturevalue("jvm")
    before = set(threading.enumerate())
    yield
    assert_threads_end(before)


def assert_threads_end(before):
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()


async def ports(watch):
    async with asyncio.timeout(30):
        return [address.port for address in await anext(watch)]


async def eventually(condition):
    async with asyncio.timeout(30):
        while not await asyncio.to_thread(condition):
            await asyncio.sleep(0.02)


def run_python(program, *arguments):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


async def test_a_watch_follows_what_is_published(registry):
    async with aclosing(registry.watch(ORDERS)) as watch:
        assert await ports(watch) == []
        async with registry.publish(parse_address("127.0.0.1:1?weight=7"), {ORDERS: {"timeout": "1500"}}):
            [found] = await anext(watch)
            assert (str(found), found.weight, found.timeout) == ("127.0.0.1:1", 7, 1.5)
            async with registry.publish(SECOND, {ORDERS: {}}):
                assert await ports(watch) == [1, 2]
            assert await ports(watch) == [1]
        assert await ports(watch) == []


async def test_versions_and_unique_ids_are_kept_apart(registry):
    others = [ServiceKey(ORDERS.interface, "2.0"), ServiceKey(ORDERS.interface, unique_id="蓝 a+b,c:d/%41")]
    async with registry.publish(FIRST, {ORDERS: {}}), registry.publish(SECOND, {key: {} for key in others}):
        for service, expected in [(ORDERS, [1]), (others[0], [2]), (others[1], [2])]:
            async with aclosing(registry.watch(service)) as watch:
                assert await ports(watch) == expected


async def test_foreign_broken_and_stale_entries_are_left_out(zookeeper, root, registry, caplog):
    urls = ["rest://a:1", "bolt://a:x", "junk", "bolt://b:2?startTime=9", "bolt://b:2?startTime=10&weight=5"]
    with zookeeper.client() as client:
        for url in urls:
            client.create(f"{root}/sofa-rpc/{ORDERS.interface}/providers/{quote_plus(url)}", makepath=True)
    async with aclosing(registry.watch(ORDERS)) as watch:
        assert await anext(watch) == [parse_address(urls[-1])]
    assert "bolt://a:x" in caplog.text


async def test_the_watches_of_a_loop_share_a_session(registry):
    async with aclosing(registry.watch(ORDERS)) as kept:
        await anext(kept)
        threads = set(threading.enumerate())
        async with aclosing(registry.watch(ServiceKey("Other"))) as closed:
            await anext(closed)
            assert set(threading.enumerate()) <= threads
        async with registry.publish(FIRST, {ORDERS: {}}):
            assert await ports(kept) == [1]


async def test_another_loop_may_watch_meanwhile(registry):
    async def look():
        async with aclosing(registry.watch(ORDERS)) as watch:
            return await ports(watch)

    async with registry.publish(FIRST, {ORDERS: {}}), aclosing(registry.watch(ORDERS)) as watch:
        assert await ports(watch) == await asyncio.to_thread(asyncio.run, look()) == [1]


def test_a_fork_disturbs_neither_process_and_an_open_watch_does_not_block_exit(zookeeper, root):
    program = """if True:
        import asyncio, os, sys
        from contextlib import aclosing
        from bolt.discovery.address import Address
        from bolt.discovery import ServiceKey, ZooKeeper
        registry, key = ZooKeeper(sys.argv[1]), ServiceKey("a")

        async def look():
            async with aclosing(registry.watch(key)) as watch:
                print(*await anext(watch), flush=True)

        loop = asyncio.new_event_loop()
        published = registry.publish(Address("127.0.0.1", 1), {key: {}})
        loop.run_until_complete(published.__aenter__())
        watch = registry.watch(key)
        loop.run_until_complete(anext(watch))
        if not os.fork():
            asyncio.run(look())
            sys.exit()
        os.wait()
        loop.run_until_complete(look())
        loop.run_until_complete(published.__aexit__(None, None, None))
        print(loop.run_until_complete(anext(watch)))
    """
    result = run_python(program, zookeeper.url + root)
    assert (result.stdout.split(), result.stderr) == (["127.0.0.1:1", "127.0.0.1:1", "[]"], "")


@pytest.mark.parametrize("lose_data", [False, True])
async def test_the_list_outlives_the_registry(zookeeper, root, registry, caplog, lose_data):
    async with registry.publish(FIRST, {ORDERS: {}}), aclosing(registry.watch(ORDERS)) as watch:
        assert await ports(watch) == [1]
        change = asyncio.ensure_future(ports(watch))
        zookeeper.stop()
        await asyncio.to_thread(zookeeper.start, lose_data=lose_data)
        async with registry.publish(SECOND, {ORDERS: {}}):
            assert await change == [1, 2]
            async with aclosing(ZooKeeper(zookeeper.url + root).watch(ORDERS)) as fresh:
                while await ports(fresh) != [1, 2]:
                    pass
    # One line from the watch, and one from the publication.
    assert [record.name for record in caplog.records] == ["bolt.discovery"] * 2


async def test_a_provider_that_does_not_return_after_an_expiry_is_dropped(zookeeper, root):
    with zookeeper.client() as client:
        client.create(f"{root}/sofa-rpc/a/providers/{quote_plus('bolt://a:1')}", makepath=True)
    async with aclosing(ZooKeeper(zookeeper.url + root, session_timeout=1).watch(ServiceKey("a"))) as watch:
        assert await ports(watch) == [1]
        zookeeper.stop()
        await asyncio.to_thread(zookeeper.start, lose_data=True)
        assert await ports(watch) == []


async def test_entries_come_back_after_their_session_expires(zookeeper, root, registry):
    program = """if True:
        import asyncio, sys
        from bolt.discovery.address import Address
        from bolt.discovery import ServiceKey, ZooKeeper

        async def main():
            registry = ZooKeeper(sys.argv[1], session_timeout=1)
            async with registry.publish(Address("127.0.0.1", 1), {ServiceKey("a"): {}}):
                print("published", flush=True)
                await asyncio.to_thread(sys.stdin.read)

        asyncio.run(main())
    """
    async with aclosing(registry.watch(ServiceKey("a"))) as watch:
        assert await ports(watch) == []
        command = [sys.executable, "-c", program, zookeeper.url + root]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as provider:
            assert provider.stdout.readline() == b"published\n"
            assert await ports(watch) == [1]
            provider.send_signal(signal.SIGSTOP)
            try:
                assert await ports(watch) == []
            finally:
                provider.send_signal(signal.SIGCONT)
            assert await ports(watch) == [1]


async def test_closing_does_not_wait_for_a_frozen_registry(zookeeper):
    watch = ZooKeeper(zookeeper.url, session_timeout=60).watch(ORDERS)
    before = set(threading.enumerate())
    await anext(watch)
    zookeeper.process.send_signal(signal.SIGSTOP)
    try:
        await asyncio.wait_for(watch.aclose(), 10)
        assert_threads_end(before)
    finally:
        zookeeper.process.send_signal(signal.SIGCONT)


async def test_a_registry_that_is_not_there_is_named_with_the_cause():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        where = f"127.0.0.1:{closed.getsockname()[1]}"
        registry = ZooKeeper(where)
        failures = await asyncio.gather(
            anext(registry.watch(ORDERS)),
            registry.publish(FIRST, {ORDERS: {}}).__aenter__(),
            return_exceptions=True,
        )
    for failure in failures:
        assert isinstance(failure, ConnectError)
        assert re.search(f"{where}: .*refused", str(failure))


def test_a_silent_server_is_given_up_long_before_the_session_timeout():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        registry = ZooKeeper(f"127.0.0.1:{silent.getsockname()[1]}", session_timeout=600)
        with pytest.raises(ConnectError, match="time-out"):
            asyncio.run(ports(registry.watch(ORDERS)))


async def test_a_first_look_up_can_be_cancelled():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        registry = ZooKeeper(f"127.0.0.1:{silent.getsockname()[1]}", session_timeout=60)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(registry.watch(ORDERS)), 0.1)


async def test_a_refused_publication_says_so(zookeeper, root, registry):
    with zookeeper.client() as client:
        client.create(root, acl=[make_acl("world", "anyone", read=True)])
    with pytest.raises(ConnectError, match=r"write to .*NoAuth"):
        await registry.publish(FIRST, {ORDERS: {}}).__aenter__()


@pytest.mark.parametrize("service", [ServiceKey("a/b"), ServiceKey("a", unique_id="x&weight=0")])
async def test_names_that_would_change_the_entry_are_refused(service):
    with pytest.raises(ValueError, match=r"a/b|x&weight"):
        await ZooKeeper("127.0.0.1:1").publish(FIRST, {service: {}}).__aenter__()


def test_kazoo_is_needed_only_for_zookeeper():
    program = (
        "import sys; sys.modules['kazoo'] = None; import bolt.discovery as d; print(1); d.ZooKeeper('a')"
    )
    result = run_python(program)
    assert result.stdout == "1\n"
    assert "pip install 'bolt-rpc[zookeeper]'" in result.stderr


async def test_python_finds_a_sofarpc_provider(jvm, zookeeper, root, registry):
    async with aclosing(registry.watch(ServiceKey("demo.Shop", unique_id="blue"))) as watch:
        assert await ports(watch) == []
        with jvm.new("peer.Provider", zookeeper=zookeeper.address + root, uniqueId="blue", weight=7) as java:
            assert [(str(found), found.weight) for found in await anext(watch)] == [(java.address(), 7)]
        assert await ports(watch) == []


async def test_sofarpc_finds_what_python_publishes(jvm, java_provider, zookeeper, root, registry):
    address = java_provider.address()
    with jvm.new("peer.Consumer", zookeeper=zookeeper.address + root) as consumer:
        async with registry.publish(parse_address(address), {ServiceKey("demo.Shop"): {"appName": "a/b c"}}):
            await eventually(lambda: consumer.providers() == [address])
        await eventually(lambda: consumer.providers() == [])
