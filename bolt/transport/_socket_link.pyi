import socket

from bolt._connection import Link
from bolt._driver import Driver
from bolt.transport._tls import Tls

class SocketLink(Link):
    def __init__(self, driver: Driver, sock: socket.socket, tls: Tls | None) -> None: ...
    def disown(self) -> None: ...
