cimport cython
from libc.stdint cimport int16_t, int64_t, uint8_t

from bolt._batches cimport Holder
from bolt._buffer cimport Buffer
from bolt._codec cimport FrameView, Framing, Span
from bolt._pending cimport Pending, Table
from bolt._waiters cimport Bell

cdef enum:
    HIGH_WATER = 256 * 1024  # A link that holds more unsent bytes pauses its channel.

cdef class Channel


cdef class Outgoing(Pending):
    cdef bytes class_name, header
    cdef object body
    cdef uint8_t serializer
    cdef int16_t command
    cdef readonly bint oneway
    cdef Bell bell  # Set if a thread waits for it.
    cdef readonly Channel channel
    cdef object queue  # The ordered dict that it waits in, for a connection or for room.
    cdef int64_t offset  # Where its frame starts in the channel's stream, or -1 while it has none.

    cpdef wait_in(self, queue)
    cdef withdraw(self)
    cdef on_written(self)
    cdef on_reply(self, const FrameView* frame)
    cdef on_lost(self, error, bint sent)


cdef class Receiver:
    cdef on_request(self, Channel channel, const FrameView* frame)


cdef class Link(Holder):
    cdef readonly Channel channel
    cdef bint gathers  # Whether it has `write_pieces`.

    cdef write(self, bytes data, bint more)
    cdef write_pieces(self, list pieces)
    cdef bint flushes_later(self, Py_ssize_t calls) except -1
    cdef set_reading(self, bint reading)
    cdef process_soon(self)
    cdef hand_to_loop(self, bytes frame)
    cdef catch_up(self)
    cdef listen(self)
    cdef attend(self, Outgoing call, double seconds)
    cdef wake(self, Bell bell)
    cpdef Py_ssize_t unsent(self) except -1
    cpdef close(self, bint flush)


@cython.final
cdef class Channel:
    cdef readonly Link link
    cdef Receiver receiver
    cdef public object owner
    cdef readonly str peer
    cdef readonly Table table
    cdef Framing framing
    cdef Py_ssize_t max_frame_size, max_header_size, max_requests, max_queued_bytes

    cdef Buffer inbox
    cdef Py_ssize_t read_size, awaited_size
    cdef bint processing, held, read_was_full
    cdef unsigned int frames_in_read
    cdef double turn_ends, turnaround
    cdef readonly double last_read, partial_since

    cdef Buffer outbox
    cdef object waiting
    cdef bint paused
    cdef Py_ssize_t reply_backlog, replies_on_their_way
    cdef double batch_started
    cdef Py_ssize_t batch_calls, large_frames
    cdef readonly int64_t flushed
    cdef readonly double last_write

    cdef readonly Py_ssize_t requests
    cdef Py_ssize_t oneways, request_bytes
    cdef readonly int64_t replies
    cdef public str refusal
    cdef readonly bint retiring, sent_oneway
    cdef readonly object error

    cdef Span read_space(self) except *
    cdef received(self, Py_ssize_t size, bint on_loop)
    cdef process(self, bint on_loop)
    cdef bint consume(self, bint on_loop) except -1
    cdef deliver(self, const FrameView* frame)
    cdef hold(self, bint held)
    cdef bint is_congested(self) noexcept
    cdef str excess(self)
    cdef void begin_request(self, Py_ssize_t size, bint oneway) noexcept
    cdef end_request(self, Py_ssize_t size, bint oneway)
    cdef reconsider(self)

    cdef check_reply(self, bytes class_name, bytes header, body)
    cdef send(self, Outgoing call, double now)
    cdef transmit(self, Outgoing call, double now)
    cdef reply(self, FrameView* frame, body)
    cdef write_frame(self, FrameView* frame, body, Outgoing call, double now)
    cdef write_apart(self, body, bint more)
    cpdef flush(self)
    cdef resume_writing(self)
    cdef fail(self, calls, error)
    cpdef close(self, error, bint flush=*)

    cdef inline Py_ssize_t load(self) except -1:
        return self.table.count + len(self.waiting)

    cdef inline Py_ssize_t unsent_replies(self) noexcept:
        return self.reply_backlog + self.replies_on_their_way


cdef check_sizes(bytes class_name, bytes header, body, Py_ssize_t max_header, Py_ssize_t max_frame)
