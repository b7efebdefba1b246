"""TLS for a socket that several threads use."""

cimport cython

from bolt._codec cimport span_of

from collections import deque
from ssl import SSLWantReadError, SSLZeroReturnError
from threading import RLock

cdef enum:
    RECORD_SIZE = 16 * 1024


@cython.final
cdef class Tls:
    """An established session over two memory buffers. OpenSSL runs without the GIL, hence the lock.

    The session runs signal handlers after each record, so a handler's exception can come out of either
    method, and a handler's own call can come in.
    """

    def __init__(self, ssl_object, incoming, outgoing):
        # The public wrapper is Python code, in which Ctrl-C could strike before a write as well as after.
        self.session = ssl_object._sslobj
        self.incoming, self.outgoing = incoming, outgoing
        self.lock, self.plaintext = RLock(), deque()

    cdef encrypt(self, enqueue):
        """Gives `enqueue` the records for all of `plaintext`. After an interrupt, the next call goes on."""
        with self.lock:
            while self.plaintext:
                self.session.write(self.plaintext.popleft())
            if self.outgoing.pending:
                enqueue(self.outgoing.read())

    cdef bint decrypt(self, bytes cipher, Buffer plain) except -1:
        """Appends the whole records to `plain`, and says whether more can come. An interrupt loses one."""
        cdef bytes record
        with self.lock:
            self.incoming.write(cipher)
            try:
                while self.incoming.pending or self.session.pending():
                    record = self.session.read(RECORD_SIZE)
                    if not record:
                        return False
                    plain.append(span_of(record))
            except SSLWantReadError:
                pass
            except SSLZeroReturnError:
                return False
        return True
