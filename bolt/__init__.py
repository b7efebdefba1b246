"""A fast RPC engine that speaks the SOFABolt protocol."""

from bolt import discovery, hessian, java, serializers, testing
from bolt._hooks import Rpc
from bolt.address import Address
from bolt.client.async_client import AsyncClient
from bolt.client.blocking_client import Client
from bolt.dispatch._context import Context, context
from bolt.dispatch.executor import Executor
from bolt.errors import (
    BoltError,
    CallTimeoutError,
    ConnectError,
    ConnectionLostError,
    NotFoundError,
    ProtocolError,
    QueueFullError,
    RemoteError,
    SerializationError,
    ServerBusyError,
    Status,
)
from bolt.limits import Limits
from bolt.server.server import Server
from bolt.sofarpc.declarations import method, service
from bolt.tracer import Tracer
from bolt.transport.connection import Connection

__all__ = [
    "Address",
    "AsyncClient",
    "BoltError",
    "CallTimeoutError",
    "Client",
    "ConnectError",
    "Connection",
    "ConnectionLostError",
    "Context",
    "Executor",
    "Limits",
    "NotFoundError",
    "ProtocolError",
    "QueueFullError",
    "RemoteError",
    "Rpc",
    "SerializationError",
    "Server",
    "ServerBusyError",
    "Status",
    "Tracer",
    "context",
    "discovery",
    "hessian",
    "java",
    "method",
    "serializers",
    "service",
    "testing",
]
