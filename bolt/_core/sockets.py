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
        return _describe_handshake(error.reason or str(error))
    if isinstance(error, ConnectionResetError | BrokenPipeError):
        # A peer that sends no alert leaves no way to tell the two apart.
        return (
            "the peer closed the connection during the handshake: it does not speak TLS, "
            "or it speaks TLS 1.2 and wants a client certificate"
        )
    if isinstance(error, OSError) and error.errno and not isinstance(error, socket.gaierror):
        return os.strerror(error.errno).lower()
    return str(error)


def _describe_handshake(reason: str) -> str:
    if reason in _NOT_TLS:
        return "the peer does not speak TLS; see the ssl setting"
    if reason == "PEER_DID_NOT_RETURN_A_CERTIFICATE":
        return "the peer sent no certificate, and this end requires one"
    if "_ALERT_" in reason and ("CERTIFICATE" in reason or reason.endswith("UNKNOWN_CA")):
        return f"the peer does not trust this end's certificate, or wants a client certificate: {reason}"
    if reason.endswith("ALERT_HANDSHAKE_FAILURE"):  # TLS 1.2 has one alert for both.
        return f"the peer wants a client certificate, or shares no cipher with this end: {reason}"
    return f"the TLS handshake failed: {reason}"


def describe_loss(cause: BaseException) -> str:
    """Why an open connection ended."""
    if isinstance(cause, ssl.SSLError) and cause.reason:
        return f"the TLS session failed: {cause.reason}"
    if isinstance(cause, EOFError):
        return "the peer closed the connection"
    return f"the connection was lost: {getattr(cause, 'strerror', None) or repr(cause)}"
