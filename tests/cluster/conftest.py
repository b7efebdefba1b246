import pytest

from tests.zookeeper import running_zookeeper


@pytest.fixture(scope="session")
def zookeeper():
    """Shared among tests, so one that stops it must start it again."""
    with running_zookeeper() as server:
        yield server
