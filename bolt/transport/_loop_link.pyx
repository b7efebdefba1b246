"""The I/O driver for connections that live on an event loop."""

from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory

from bolt._codec cimport Span
from bolt._connection cimport HIGH_WATER, Channel, Link
from bolt._driver cimport Driver
from bolt._polling cimport await_asleep, await_awake, is_prompt

import asyncio

import uvloop

from bolt.errors import ProtocolError

cdef double CATCH_UP_TIME = 0.002  # On either loop, a timer this late runs after a poll.


cdef class TransportLink(Link):
    cdef Driver driver
    cdef object on_open, transport, transport_write
    cdef int fd
    cdef bint sole_reader
    cdef readonly object closed

    def __init__(self, Driver driver not None, on_open):
        """`on_open(link, certificate)` must give the link its channel."""
        self.driver, self.on_open = driver, on_open
        self.closed = driver.loop.create_future()

    # The transport's side

    def connection_made(self, transport):
        self.transport, self.transport_write = transport, transport.write
        sock = transport.get_extra_info("socket")
        self.fd = -1 if sock is None else sock.fileno()
        # The standard loop would join the pieces, and TLS would make a record of each.
        is_plain = transport.get_extra_info("ssl_object") is None
        self.gathers = is_plain and isinstance(self.driver.loop, uvloop.Loop)
        transport.set_write_buffer_limits(HIGH_WATER)
        on_open, self.on_open = self.on_open, None
        on_open(self, transport.get_extra_info("peercert"))

    def get_buffer(self, size_hint):
        cdef Span space = self.channel.read_space()
        return PyMemoryView_FromMemory(<char*>space.data, space.size, PyBUF_WRITE)

    def buffer_updated(self, Py_ssize_t size):
        self.sole_reader = self.driver.begin_read(self.fd)
        try:
            if size:
                self.channel.received(size, True)
            else:
                self.channel.process(True)
        except ProtocolError as error:
            self.channel.flush()  # The frames before the broken one keep their replies.
            self.channel.close(error)
        finally:
            self.driver.end_read()

    def pause_writing(self):
        self.channel.paused = True

    def resume_writing(self):
        # Not from within the transport, which is in the middle of a write.
        self.driver.soon(self._resume_writing)

    def _resume_writing(self):
        if self.channel.error is None and self.unsent() <= HIGH_WATER:
            self.channel.resume_writing()

    def connection_lost(self, cause):
        if not self.closed.done():
            self.closed.set_result(None)
        if self.channel is not None:
            self.channel.close(self.channel.owner._loss(cause))

    def abandon(self):
        """For a cancelled opening. uvloop would not report its end, and asyncio would linger over TLS."""
        if self.transport is not None:
            self.close(False)
        self.connection_lost(None)

    # The channel's side

    cdef write(self, bytes data, bint more):
        if not self.transport.is_closing():
            self.transport_write(data)

    cdef write_pieces(self, list pieces):
        if not self.transport.is_closing():
            self.transport.writelines(pieces)

    cdef bint flushes_later(self, Py_ssize_t calls) except -1:
        return self.driver.batches.hold(self, calls, self.driver.deadlines.count)

    cdef send_held(self):
        self.channel.flush()

    cdef after_lone_batch(self):
        cdef Channel channel = self.channel
        # One caller that makes one call after another, and nothing else to do but wait for the next.
        if self.sole_reader and channel.frames_in_read == 1 and is_prompt(channel.turnaround):
            if channel.requests == 0 and channel.batch_calls == 0 and channel.error is None:
                await_awake(self.fd)

    cdef set_reading(self, bint reading):
        if self.transport.is_closing():
            return
        if reading:
            self.transport.resume_reading()
        else:
            self.transport.pause_reading()

    cdef catch_up(self):
        # The application may have kept its loop from running, for as long as a whole restart takes.
        if not self.channel.held and await_asleep(self.fd, 0):
            self.channel.paused = True
            self.driver.later(CATCH_UP_TIME, self._resume_writing)

    cdef process_soon(self):
        self.driver.soon(self._process)

    def _process(self):
        self.buffer_updated(0)

    cpdef Py_ssize_t unsent(self) except -1:
        return 0 if self.closed.done() else self.transport.get_write_buffer_size()

    cpdef close(self, bint flush):
        if self.closed.done():
            return
        if flush:
            self.transport.close()
        else:
            self.transport.abort()


class LoopLink(TransportLink, asyncio.BufferedProtocol):
    """The standard loop reads in place only for this base class, which an extension type cannot have."""

    __slots__ = ()
