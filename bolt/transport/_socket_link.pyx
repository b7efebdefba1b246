"""The I/O driver in which callers' threads do their own I/O.

A caller sends its own frame. One caller at a time leads: it reads for everyone until its own reply comes,
then wakes a follower to take over. While no one leads, the background loop reads.

The socket never blocks, and is used with the GIL held and no Python code in between. So frames cannot
interleave, and Ctrl-C cannot strike in the middle of one. Only `poll` and TLS release the GIL.
"""

cimport cython
from cpython.time cimport monotonic
from libc.errno cimport EAGAIN, EINTR, errno

from bolt._batches cimport full_batch
from bolt._codec cimport FrameView, Span, parse_frame, span_of
from bolt._connection cimport HIGH_WATER, Link, Outgoing
from bolt._driver cimport Driver
from bolt._waiters cimport Bell
from bolt._polling cimport await_asleep, await_awake, is_prompt
from bolt.transport._relay cimport Relay
from bolt.transport._tls cimport Tls

import os
import socket
from collections import deque
from contextlib import suppress
from functools import partial
from ssl import SSLError

from bolt.errors import ConnectionLostError, ProtocolError


cdef extern from "<sys/socket.h>" nogil:
    ssize_t send(int fd, const void* data, size_t size, int flags)
    ssize_t recv(int fd, void* data, size_t size, int flags)
    int MSG_NOSIGNAL

cdef enum:
    CIPHER_READ = 64 * 1024

# If the loop watched the socket while callers are about, every reply would wake it for nothing.
cdef double QUIET_TIME = 0.02


@cython.final
cdef class SocketLink(Link):
    cdef Driver driver
    cdef object sock
    cdef int fd
    cdef Tls tls
    cdef readonly object closed
    cdef bint broken, closing

    cdef object backlog
    cdef Py_ssize_t backlog_size, head_sent
    cdef bint awaiting_room

    cdef readonly bint led
    cdef bint led_lately, had_company, watching, wants_reading
    cdef Relay followers
    cdef object handed_over, quiet_timer
    cdef Py_ssize_t handed_size  # Since the loop last caught up.

    def __init__(self, Driver driver not None, sock, Tls tls):
        self.driver, self.sock, self.fd, self.tls = driver, sock, sock.fileno(), tls
        self.closed = driver.loop.create_future()
        self.backlog, self.handed_over, self.followers = deque(), deque(), Relay()
        self.wants_reading = True
        self.listen()

    # Writing

    cdef write(self, bytes data, bint more):
        if self.tls is None:
            self.enqueue(data)
        else:
            self.tls.plaintext.append(data)
        if not more:
            self.push()

    def enqueue(self, bytes data):
        self.backlog.append(data)
        self.backlog_size += len(data)

    cpdef push(self):
        if self.tls is not None:
            try:
                self.tls.encrypt(self.enqueue)
            except SSLError as error:
                self.lose(error)
            except BaseException:
                self.driver.post(self.push)  # Other callers' frames may be in what is left.
                raise
        if not self.awaiting_room:
            self.send_backlog()
        if self.backlog_size > HIGH_WATER:
            self.channel.paused = True
        if self.backlog_size and not self.awaiting_room:
            self.awaiting_room = True
            self.driver.post(self._await_room)

    cdef send_backlog(self):
        cdef Span head
        cdef ssize_t sent
        while self.backlog_size and not self.broken:
            head = span_of(self.backlog[0])
            sent = send(self.fd, head.data + self.head_sent, head.size - self.head_sent, MSG_NOSIGNAL)
            if sent < 0:
                return self.check_errno(errno)
            self.backlog_size -= sent
            self.head_sent += sent
            if self.head_sent == head.size:
                self.head_sent = 0
                self.backlog.popleft()

    def _await_room(self):
        if not self.broken:
            self.driver.loop.add_writer(self.fd, self._on_writable)

    def _on_writable(self):
        self.send_backlog()
        if self.backlog_size and not self.broken:
            return
        self.driver.loop.remove_writer(self.fd)
        self.awaiting_room = False
        if self.closing:
            self.close(False)
        elif not self.broken:
            self.channel.resume_writing()

    cpdef Py_ssize_t unsent(self) except -1:
        return self.backlog_size

    # Reading

    cdef read(self, bint on_loop):
        cdef Span space
        cdef ssize_t size
        try:
            if self.tls is not None:
                return self.read_tls(on_loop)
            space = self.channel.read_space()
            size = self.receive(space)
            if size:
                self.channel.received(size, on_loop)
        except ProtocolError as error:
            self.break_off(error)

    cdef read_tls(self, bint on_loop):
        cdef unsigned char[CIPHER_READ] cipher
        cdef ssize_t size = self.receive(Span(&cipher[0], CIPHER_READ))
        cdef bint goes_on = False
        cdef object failure = None
        if size == 0:
            return
        try:
            goes_on = self.tls.decrypt(cipher[:size], self.channel.inbox)
        except SSLError as error:
            failure = error
        except BaseException:
            # The frames that follow would be read with a hole in them.
            self.break_off(ConnectionLostError("an interrupt cut into a TLS record"))
            raise
        self.channel.received(0, on_loop)
        if goes_on:
            self.push()  # TLS may have something of its own to say.
        else:
            self.lose(failure)

    cdef ssize_t receive(self, Span space) except -1:
        cdef ssize_t size = recv(self.fd, <void*>space.data, space.size, 0)
        if size < 0:
            self.check_errno(errno)
        elif size == 0:
            self.lose(None)
        return max(size, 0)

    cdef attend(self, Outgoing call, double seconds):
        if call.oneway:
            # It waits for room, which the loop finds. No reply would wake it from `poll`.
            return call.bell.wait(seconds)
        try:
            if self.led or not self.callers_may_read():
                self.follow(call.bell, seconds)
                seconds = min(seconds, call.deadline - monotonic())
            if not self.led and call.channel is self.channel:
                self.lead(call, monotonic() + seconds)
        finally:
            self.hand_over()

    cdef bint callers_may_read(self) noexcept:
        # No limit of the channel sees a frame until the loop has taken it.
        return not self.broken and self.handed_size <= HIGH_WATER

    cdef follow(self, Bell bell, double seconds):
        self.had_company = True
        try:
            self.followers.wait(bell, seconds)
        finally:
            if self.followers.runner is None:
                self.channel.flush()

    cdef wake(self, Bell bell):
        self.followers.answer(bell)

    cdef bint flushes_later(self, Py_ssize_t calls) except -1:
        # Threads that are being woken are about to call again. The last to wake sends for those before it.
        cdef Py_ssize_t callers = self.channel.table.count + len(self.followers.answered)
        return self.followers.runner is not None and calls < full_batch(callers)

    cdef lead(self, Outgoing call, double until):
        cdef bint ready, alone = self.channel.table.count == 1 and not self.had_company
        self.had_company = False
        self.led = self.led_lately = True
        try:
            if self.channel.held and not self.broken:
                self.process(False)
            ready = alone and is_prompt(self.channel.turnaround) and await_awake(self.fd)
            while call.channel is self.channel and self.callers_may_read():
                if ready:
                    self.read(False)
                    ready = False
                elif monotonic() >= until or not (ready := self.await_reply(until - monotonic())):
                    break
        finally:
            self.led = False
            if self.broken:
                self.driver.post(self._release)

    cdef bint await_reply(self, double seconds) noexcept:
        self.followers.gil_is_free = True
        cdef bint ready = await_asleep(self.fd, seconds)
        self.followers.gil_is_free = False
        return ready

    cdef hand_over(self):
        if self.led or self.followers.runner is not None or not self.callers_may_read():
            return
        if not self.followers.rouse_one() and self.channel.table.count:
            self.listen()

    cdef hand_to_loop(self, bytes frame):
        self.handed_over.append(frame)
        self.handed_size += len(frame)
        if len(self.handed_over) == 1:
            self.driver.post(self._deliver_handed_over)

    def _deliver_handed_over(self):
        cdef FrameView frame
        while self.handed_over and self.channel.error is None:
            data = self.handed_over.popleft()
            parse_frame(span_of(data), len(data), &frame)
            self.channel.deliver(&frame)
        cdef bint held_callers_up = self.handed_size > HIGH_WATER
        self.handed_size = 0
        if held_callers_up:
            self.hand_over()

    cdef listen(self):
        if not self.watching and not self.led:
            self.watching = True
            self.driver.post(self._watch)

    def _watch(self):
        self.watching = self.wants_reading and not self.broken and not self.closing
        if self.watching:
            self.driver.loop.add_reader(self.fd, self._on_readable)

    def _on_readable(self):
        if self.led or self.broken or not self.wants_reading:
            self.watching = False
            self.driver.loop.remove_reader(self.fd)
            if self.quiet_timer is None:
                self._watch_once_quiet()
        else:
            self.take_turn(True)

    def _watch_once_quiet(self):
        self.quiet_timer = None
        if self.broken or self.watching:
            return
        if self.led or self.led_lately:
            self.led_lately = False
            self.quiet_timer = self.driver.later(QUIET_TIME, self._watch_once_quiet)
        else:
            self._watch()

    cdef take_turn(self, bint readable):
        """The loop leads for one read. What callers have handed it came earlier, so that goes first."""
        self.led = True
        try:
            self._deliver_handed_over()
            if readable and not self.broken:
                self.read(True)
            else:
                self.process(True)
        finally:
            self.led = False
            self.hand_over()
            self._release()

    cdef process(self, bint on_loop):
        try:
            self.channel.process(on_loop)
        except ProtocolError as error:
            self.break_off(error)

    cdef set_reading(self, bint reading):
        self.wants_reading = reading
        if reading:
            self.driver.post(self._watch)

    cdef process_soon(self):
        self.driver.post(self._process)

    def _process(self):
        if self.led:
            self.driver.later(QUIET_TIME, self._process)
        elif not self.broken:
            self.take_turn(False)

    # Ending

    cdef check_errno(self, int code):
        if code != EAGAIN and code != EINTR:
            self.lose(os.strerror(code))

    cdef lose(self, cause):
        self.break_off(self.channel.owner._loss(cause))

    cdef break_off(self, error):
        """Stops all I/O, from any thread. Until the loop closes the channel, new calls wait unsent."""
        if not self.broken:
            self.broken = self.channel.paused = True
            self.driver.post(partial(self._close_channel, error))

    def _close_channel(self, error):
        self.channel.close(error)
        self.close(False)

    cpdef close(self, bint flush):
        self.closing = True
        if self.fd < 0:
            return
        self.driver.loop.remove_reader(self.fd)
        if flush and self.backlog_size and not self.broken:
            return
        self.broken = True
        self.driver.loop.remove_writer(self.fd)
        with suppress(OSError):
            self.sock.shutdown(socket.SHUT_RDWR)  # This wakes a leader.
        self._release()

    def disown(self):
        """In a forked child: drops the descriptor, and leaves the parent's connection as it is."""
        self.broken, self.fd = True, -1
        self.sock.close()

    def _release(self):
        # Not while a leader polls the descriptor, whose number could be given to another file.
        if self.closing and self.broken and not self.led and self.fd >= 0:
            self.fd, self.backlog_size = -1, 0
            self.backlog.clear()
            self.sock.close()
            self.closed.set_result(None)
