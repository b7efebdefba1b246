"""Fixtures for the peers. A JVM lasts for the session, and a server in it for one test."""

import contextlib
import functools

import pytest

from tests.peers import released
from tests.peers.jvm import Jvm, missing_tools


@pytest.fixture(scope="session")
def jvm_for():
    """Gives the session's JVM for a Hessian dialect."""
    if missing := missing_tools():
        pytest.skip(f"The Java peer needs a JDK and Maven, and PATH has no {' or '.join(missing)}")
    with contextlib.ExitStack() as started:
        yield functools.cache(lambda dialect: started.enter_context(Jvm(dialect)))


@pytest.fixture
def dialect():
    """Parametrize `dialect` to run a test against Hessian 4 too."""
    return 3


@pytest.fixture
def jvm(jvm_for, dialect):
    return jvm_for(dialect)


@pytest.fixture
def java_server(jvm):
    with jvm.new("peer.BareServer") as server:
        yield server


@pytest.fixture
def java_provider(jvm):
    with jvm.new("peer.Provider") as provider:
        yield provider


@pytest.fixture(scope="session")
def last_release():
    """Gives `released.running`."""
    if not released.is_available():
        pytest.skip(f"The last release is built from the commit {released.COMMIT}, which this copy lacks")
    released.build()
    return released.running
