"""Words for what goes wrong with sockets."""

import os
import socket
import ssl

_NOT_TLS = {"WRONG_VERSION_NUMBER", "HTTP_REQUEST", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG"}


def describe_failure(error: BaseException) -> str:
    """Why a connection could not be opened."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the peer's certificate was rejected: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        if error.reason in _NOT_TLS:
            return "the peer does not speak TLS; see the ssl setting"
        return f"the TLS handshake failed: {error.reason or error}"
    if isinstance(error, ConnectionResetError | BrokenPipeError):
        return "the peer closed the connection during the handshake; does it speak TLS?"
    if isinstance(error, OSError) and error.errno and not isinstance(error, socket.gaierror):
        return os.strerror(error.errno).lower()
    return str(error)


def describe_loss(cause: object) -> str:
    """Why an open connection ended."""
    return "the peer closed the connection" if cause is None else f"the connection was lost: {cause}"
