import ssl

import pytest
import trustme


class Authority:
    """A certificate authority, and the contexts of the peers that trust it."""

    def __init__(self):
        self.ca = trustme.CA()

    def server(self, *names, mutual=False):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.ca.issue_cert(*names or ("127.0.0.1", "localhost"), common_name="server").configure_cert(context)
        if mutual:
            self.ca.configure_trust(context)
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    def client(self, name=None, version=ssl.TLSVersion.TLSv1_3):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.maximum_version = version
        self.ca.configure_trust(context)
        if name:
            self.ca.issue_cert(name, common_name=name).configure_cert(context)
        return context


@pytest.fixture(scope="session")
def authority():
    return Authority()


@pytest.fixture(scope="session")
def stranger():
    return Authority()


@pytest.fixture(params=["tcp", "tls"])
def contexts(request, authority):
    """The `ssl` settings of a server and of its client, so that a test runs with and without TLS."""
    return (authority.server(), authority.client()) if request.param == "tls" else (None, None)
