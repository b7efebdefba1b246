import uuid
from contextlib import ExitStack

import pytest

from bolt._client import pool
from tests.cluster.processes import ShopProcess
from tests.zookeeper import running_zookeeper


@pytest.fixture(scope="session")
def zookeeper():
    """Shared among tests, so one that stops it must start it again."""
    with running_zookeeper() as server:
        yield server


@pytest.fixture
def root():
    """A part of ZooKeeper that no other test uses."""
    return f"/{uuid.uuid4()}"


@pytest.fixture
def quick_pools(monkeypatch):
    """Pools redial, set aside and probe twenty times as fast."""
    for name in "FIRST_BACKOFF", "LONGEST_BACKOFF", "_STRIKE_SPAN":
        monkeypatch.setattr(pool, name, getattr(pool, name) / 20)


@pytest.fixture
def launch(tmp_path):
    """Starts a `ShopProcess`, which ends with the test at the latest."""

    def launch(**settings):
        shop = ShopProcess(tmp_path / f"{uuid.uuid4()}.journal", **settings)
        stack.callback(shop.kill)
        return shop

    with ExitStack() as stack:
        yield launch
