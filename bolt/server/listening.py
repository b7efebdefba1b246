"""The listening socket."""

import os
import socket
import stat
from contextlib import suppress
from dataclasses import replace

from bolt.address import Address

_BACKLOG = 4096


class Listener:
    """Bound and listening from the start, so that clients can connect while workers are still starting."""

    def __init__(self, address: Address) -> None:
        try:
            self.socket = _listen_unix(address.path) if address.path else _listen_tcp(address)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise OSError(error.errno, f"Cannot listen on {address}: {cause}") from None
        self.socket.setblocking(False)
        self.address = address if address.path else replace(address, port=self.socket.getsockname()[1])
        self._process = os.getpid()

    def close(self) -> None:
        if self.socket.fileno() >= 0 and self.address.path and os.getpid() == self._process:
            with suppress(FileNotFoundError):
                os.unlink(self.address.path)
        self.socket.close()


def _listen_tcp(address: Address) -> socket.socket:
    choices = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
    # IPv4 where a name has both, because that is what Java dials.
    family, _, _, _, where = min(choices, key=lambda choice: choice[0] != socket.AF_INET)
    return socket.create_server(where, family=family, backlog=_BACKLOG, dualstack_ipv6=address.host == "::")


def _listen_unix(path: str) -> socket.socket:
    with suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if stat.S_ISSOCK(os.stat(path).st_mode):
            try:
                probe.connect(path)
            except ConnectionRefusedError:
                os.unlink(path)  # A server that was killed left it.
    return socket.create_server(path, family=socket.AF_UNIX, backlog=_BACKLOG)
