"""TLS for a socket that several threads use."""

cimport cython

from collections import deque
from ssl import SSLWantReadError
from threading import Lock

cdef enum:
    RECORD_SIZE = 16 * 1024


@cython.final
cdef class Tls:
    """An established session over two memory buffers. OpenSSL runs without the GIL, hence the lock."""

    def __init__(self, ssl_object, incoming, outgoing):
        # The public wrapper is Python code, in which Ctrl-C could lose a record.
        self.session = ssl_object._sslobj
        self.incoming, self.outgoing = incoming, outgoing
        self.lock, self.plaintext = Lock(), deque()

    cdef encrypt(self, enqueue):
        """Gives `enqueue` the records for all of `plaintext`, in order whichever thread comes first."""
        with self.lock:
            while self.plaintext:
                self.session.write(self.plaintext.popleft())
            if self.outgoing.pending:
                enqueue(self.outgoing.read())

    cdef bytes decrypt(self, bytes cipher):
        cdef list records = []
        with self.lock:
            self.incoming.write(cipher)
            try:
                while self.incoming.pending or self.session.pending():
                    record = self.session.read(RECORD_SIZE)
                    if not record:
                        break
                    records.append(record)
            except SSLWantReadError:
                pass
        return b"".join(records)
