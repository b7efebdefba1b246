"""One connection's frames in and out, with no loop or socket: a `Link` moves the bytes."""

cimport cython
from cpython.time cimport monotonic
from libc.math cimport ceil
from libc.stdint cimport INT32_MAX, int32_t

from bolt._batches cimport is_overdue
from bolt._codec cimport (
    COMMAND_HEARTBEAT,
    COMMAND_REPLY,
    CRC_SIZE,
    LONGEST_FIXED_PART,
    LONGEST_NAME,
    NO_TIMEOUT,
    TYPE_ONEWAY,
    TYPE_REPLY,
    TYPE_REQUEST,
    Spliced,
    copy_of,
    frame_crc,
    framing_for,
    has_crc,
    joined,
    parse_frame,
    put32,
    span_of,
    verify_crc,
    write_fixed_part,
)
from bolt._pending cimport NOTICE_ID

from collections import OrderedDict

from bolt.errors import ConnectionLostError, ProtocolError, SerializationError

cdef enum:
    SMALLEST_READ = 2 * 1024
    LARGEST_READ = 256 * 1024
    LARGEST_BATCH = 64 * 1024
    COPY_LIMIT = 32 * 1024  # A larger body goes to the link as it is.
    ONEWAY_WINDOW = 1024  # Nothing else slows a sender that waits for no reply.
    LARGE_FRAMES_A_HINT = 16
    HESSIAN = 1
    BUSY = 4

cdef double TURN_TIME = 0.005
cdef double QUIET_TIME = 0.25


cdef class Outgoing(Pending):
    """A request on its way out."""

    cpdef wait_in(self, queue):
        self.queue = queue
        queue[self] = None

    cdef withdraw(self):
        """Leaves the queue or the table, so that it is never sent or its reply is dropped."""
        queue, channel = self.queue, self.channel
        self.queue = self.channel = None
        if queue is not None:
            queue.pop(self, None)
        if channel is not None:
            channel.table.remove(self)

    cdef on_written(self):
        raise NotImplementedError

    cdef on_reply(self, const FrameView* frame):
        raise NotImplementedError

    cdef on_lost(self, error, bint sent):
        raise NotImplementedError


cdef class Receiver:
    """Takes the requests that come in. The frame's bytes last only until it returns."""

    cdef on_request(self, Channel channel, const FrameView* frame):
        raise NotImplementedError


cdef class Link(Holder):
    """What a channel needs from an I/O driver."""

    cdef write(self, bytes data, bint more):
        """Takes all of `data`. `more` says that it ends within a frame, whose rest follows at once."""
        raise NotImplementedError

    cdef write_pieces(self, list pieces):
        """Sends them with one system call, and copies none."""
        raise NotImplementedError

    cdef bint flushes_later(self, Py_ssize_t calls) except -1:
        """Either promises to flush a batch that holds so many calls soon, or says that now is the time."""
        return False

    cdef set_reading(self, bint reading):
        raise NotImplementedError

    cdef process_soon(self):
        raise NotImplementedError

    cdef hand_to_loop(self, bytes frame):
        """Takes a frame that a caller's thread has read and must not act on."""
        raise NotImplementedError

    cdef catch_up(self):
        """Pauses the channel until it has read what waits, if anything does: the peer may have left."""

    cdef listen(self):
        """A reply is due that no thread will come to read."""

    cdef attend(self, Outgoing call, double seconds):
        """Blocks the calling thread until something happens to `call`, or for `seconds`."""
        call.bell.wait(seconds)

    cdef wake(self, Bell bell):
        """Its thread's reply has come."""
        bell.ring()

    cpdef Py_ssize_t unsent(self) except -1:
        raise NotImplementedError

    cpdef close(self, bint flush):
        raise NotImplementedError


@cython.final
cdef class Channel:
    """The state of one connection. Its `owner` hears of the drain notice and of the close."""

    def __init__(self, Link link not None, Receiver receiver not None, str peer, limits, int protocol):
        """With `protocol` 0, this end's requests take the framing of the peer's first frame."""
        link.channel = self
        self.link, self.receiver, self.peer = link, receiver, peer
        self.framing = framing_for(protocol)
        self.framing.protocol = protocol
        self.max_frame_size, self.max_header_size = limits.max_frame_size, limits.max_header_size
        self.max_requests, self.max_queued_bytes = limits.max_requests, limits.max_queued_bytes
        self.table, self.inbox, self.outbox, self.waiting = Table(), Buffer(), Buffer(), OrderedDict()
        self.read_size = SMALLEST_READ
        self.last_read = self.last_write = monotonic()

    @property
    def in_flight(self):
        return self.load()

    @property
    def reading(self):
        return not self.held

    # Reading

    cdef Span read_space(self) except *:
        # Room follows what has arrived and never a declared length, which only stops it from overshooting.
        cdef Py_ssize_t buffered = self.inbox.unread().size
        cdef Py_ssize_t room = max(self.read_size, min(buffered, self.awaited_size - buffered))
        cdef uint8_t* space = self.inbox.reserve(room)
        return Span(space, max(room, min(self.inbox.capacity - self.inbox.end, self.awaited_size - buffered)))

    cdef received(self, Py_ssize_t size, bint on_loop):
        self.inbox.end += size
        self.last_read = monotonic()
        self.turnaround = self.last_read - self.last_write
        # After a read that filled its space the loop reads again at once, so the turn goes on.
        if not self.read_was_full:
            self.turn_ends = self.last_read + TURN_TIME
        self.read_was_full = size >= self.read_size
        if self.read_was_full:
            self.read_size = min(4 * self.read_size, LARGEST_READ)
        self.process(on_loop)

    cdef process(self, bint on_loop):
        """Acts on the buffered frames. Raises ProtocolError, after which the link must close the channel."""
        if self.processing:
            return
        self.processing = True
        try:
            self.hold(not self.consume(on_loop))
        finally:
            self.processing = False

    cdef bint consume(self, bint on_loop) except -1:
        """Says whether more bytes are welcome."""
        cdef FrameView frame
        cdef Outgoing call
        self.frames_in_read = 0
        while self.error is None:
            if self.is_congested():
                return False
            if not parse_frame(self.inbox.unread(), self.max_frame_size, &frame):
                self.awaited_size = frame.whole.size
                if self.partial_since == 0 and self.inbox.unread().size:
                    self.partial_since = monotonic()
                return True
            verify_crc(&frame)
            self.inbox.start += frame.whole.size
            self.partial_since = 0
            if on_loop:
                self.deliver(&frame)
                self.frames_in_read += 1
                if self.frames_in_read % 8 == 0 and monotonic() > self.turn_ends:
                    self.read_was_full, self.turn_ends = False, monotonic() + TURN_TIME
                    self.link.process_soon()
                    return False
                continue
            call = <Outgoing>self.table.get(frame.id) if frame.type == TYPE_REPLY else None
            if call is not None and call.bell is not None:
                self.deliver(&frame)
            else:
                self.link.hand_to_loop(copy_of(frame.whole))
        return True

    cdef deliver(self, const FrameView* frame):
        cdef Outgoing call
        cdef FrameView answer
        if self.framing.protocol == 0:
            self.framing = frame.framing
        if frame.type != TYPE_REPLY:
            if frame.command != COMMAND_HEARTBEAT:
                self.receiver.on_request(self, frame)
            elif frame.type == TYPE_REQUEST:
                answer = empty_frame(frame.framing, TYPE_REPLY, COMMAND_HEARTBEAT, frame.id)
                self.reply(&answer, b"")
        elif frame.command != COMMAND_REPLY and frame.command != COMMAND_HEARTBEAT:
            pass
        elif frame.id == NOTICE_ID:
            self.owner._retire()
        else:
            call = <Outgoing>self.table.get(frame.id)
            if call is not None and frame.command == (COMMAND_REPLY if call.command else COMMAND_HEARTBEAT):
                self.replies += frame.status != BUSY
                call.withdraw()
                call.on_reply(frame)
                if call.bell is not None:
                    self.link.wake(call.bell)

    cdef hold(self, bint held):
        if held != self.held and self.error is None:
            self.held, self.partial_since = held, 0
            self.link.set_reading(not held)

    cdef bint is_congested(self) noexcept:
        """Whether to stop reading. Never while replies are awaited, as both ends could then wait for ever."""
        return self.table.count == 0 and (
            self.reply_backlog > 0
            or self.oneways >= ONEWAY_WINDOW
            or self.requests >= self.max_requests
            or self.request_bytes >= self.max_queued_bytes
        )

    cdef str excess(self):
        """Why a further request must be refused, if it must."""
        if self.requests >= self.max_requests:
            return f"the connection has reached max_requests ({self.max_requests})"
        if max(self.request_bytes, self.unsent_replies()) >= self.max_queued_bytes:
            return f"the connection has reached max_queued_bytes ({self.max_queued_bytes})"
        return None

    cdef void begin_request(self, Py_ssize_t size, bint oneway) noexcept:
        self.requests += 1
        self.oneways += oneway
        self.request_bytes += size

    cdef end_request(self, Py_ssize_t size, bint oneway):
        cdef bint was_congested = self.held and self.is_congested()
        self.requests -= 1
        self.oneways -= oneway
        self.request_bytes -= size
        if was_congested:
            self.reconsider()

    cdef reconsider(self):
        if self.held and not self.is_congested():
            self.read_was_full, self.turn_ends = False, monotonic() + TURN_TIME
            self.link.process_soon()

    # Writing

    cdef check_reply(self, bytes class_name, bytes header, body):
        check_sizes(class_name, header, body, self.max_header_size, self.max_frame_size)

    cdef send(self, Outgoing call, double now):
        """Writes the call now, or in its turn when there is room."""
        call.channel, call.offset = self, -1
        if now - max(self.last_read, self.last_write) > QUIET_TIME and not self.paused:
            self.link.catch_up()
        if self.error is not None or (self.retiring and call.command != COMMAND_HEARTBEAT):
            self.fail((call,), self.error or ConnectionLostError("the connection is closing"))
        elif self.paused or self.waiting:
            call.wait_in(self.waiting)
        else:
            self.transmit(call, now)

    cdef transmit(self, Outgoing call, double now):
        if call.deadline <= now:
            return call.expire()
        cdef bytes class_name = call.class_name, header = call.header
        cdef FrameView frame = empty_frame(self.framing, TYPE_REQUEST, call.command, 0)
        frame.serializer = call.serializer
        frame.class_name, frame.header = span_of(class_name), span_of(header)
        if call.oneway:
            frame.type, frame.id, self.sent_oneway = TYPE_ONEWAY, self.table.next_id(), True
        else:
            self.table.add(call)
            frame.id = call.id
            # Rounded up, so that the peer never gives up before the caller has.
            frame.timeout = <int32_t>min(ceil((call.deadline - now) * 1000), <double>INT32_MAX)
            if call.bell is None:
                self.link.listen()
            if self.table.count == 1:
                self.reconsider()
        self.write_frame(&frame, call.body, call, now)
        if call.channel is self:
            call.on_written()

    cdef reply(self, FrameView* frame, body):
        """Writes a reply, ahead of any waiting senders."""
        if self.paused:
            self.reply_backlog += LONGEST_FIXED_PART + frame.class_name.size + frame.header.size + len(body)
            if self.reply_backlog > 2 * self.max_queued_bytes:
                self.close(ProtocolError("the peer has left twice max_queued_bytes of replies unread"))
        self.write_frame(frame, body, None, monotonic())

    cdef write_frame(self, FrameView* frame, body, Outgoing call, double now):
        cdef uint8_t[CRC_SIZE] crc
        if has_crc(frame.framing) or not self.link.gathers:
            body = joined(body)
        frame.body = Span(NULL, len(body)) if type(body) is Spliced else span_of(<bytes>body)
        cdef Py_ssize_t crc_size = put32(crc, frame_crc(frame)) - crc if has_crc(frame.framing) else 0
        # Other threads may have run until now. From here until the link has the bytes, none can.
        if self.error is not None or (call is not None and call.channel is not self):
            return
        cdef Buffer outbox = self.outbox
        cdef bint apart = frame.body.size > COPY_LIMIT
        if outbox.end == 0:
            self.batch_started, self.batch_calls = now, 0
        if call is not None:
            call.offset = self.flushed + outbox.end
            self.batch_calls += not call.oneway
        self.last_write = now
        outbox.end += write_fixed_part(frame, outbox.reserve(LONGEST_FIXED_PART))
        outbox.append(frame.class_name)
        outbox.append(frame.header)
        if apart:
            self.write_apart(body, crc_size > 0)
        else:
            outbox.append(frame.body)
        outbox.append(Span(&crc[0], crc_size))
        if apart or outbox.end >= LARGEST_BATCH or is_overdue(self.batch_started, now):
            self.flush()
        elif not self.link.flushes_later(self.batch_calls):
            self.flush()

    cdef write_apart(self, body, bint more):
        head, self.outbox.end = copy_of(self.outbox.unread()), 0
        self.flushed += len(head) + len(body)
        if self.link.gathers:
            self.link.write_pieces([head, *(<Spliced>body).pieces] if type(body) is Spliced else [head, body])
        else:
            self.link.write(head, True)
            self.link.write(<bytes>body, more)

    cpdef flush(self):
        if self.outbox.end and self.error is None:
            batch, self.outbox.end = copy_of(self.outbox.unread()), 0
            self.flushed += len(batch)
            self.link.write(batch, False)

    cdef resume_writing(self):
        cdef Outgoing call
        self.paused, self.reply_backlog = False, 0
        while self.waiting and not self.paused:
            call = self.waiting.popitem(False)[0]
            if call.queue is self.waiting:
                call.queue = None
                self.transmit(call, monotonic())
        self.reconsider()

    def send_heartbeat(self, *, bint answer):
        # It takes no place in the table, as any byte received proves the peer alive.
        cdef uint8_t type = TYPE_REPLY if answer else TYPE_REQUEST
        cdef FrameView frame = empty_frame(self.framing, type, COMMAND_HEARTBEAT, self.table.next_id())
        self.write_frame(&frame, b"", None, monotonic())

    def send_notice(self):
        """Tells the peer to send no more. Java takes it for a late reply, and only logs it."""
        cdef FrameView frame = empty_frame(self.framing, TYPE_REPLY, COMMAND_REPLY, NOTICE_ID)
        self.reply(&frame, b"")

    # Ending

    def trim(self):
        """Gives back the memory that a burst or a large frame took."""
        if not self.processing:
            self.read_size = SMALLEST_READ
            self.inbox.release()
        self.outbox.release()
        self.table.trim()

    def retire(self):
        """Takes no more calls, and turns away those that it has not written."""
        self.retiring = True
        self.fail(list(self.waiting), ConnectionLostError("the connection is closing"))

    cpdef close(self, error, bint flush=False):
        """Fails the waiting calls with copies of `error`. With `flush`, what was written still goes out."""
        if self.error is not None:
            return
        if flush:
            self.flush()
        self.error = error
        self.link.close(flush)
        self.owner._tell_watchers()
        self.fail(self.table.entries() + list(self.waiting), error)

    cdef fail(self, calls, error):
        cdef Outgoing call
        for call in calls:
            if call.channel is self:
                call.withdraw()
                call.on_lost(error, 0 <= call.offset < self.flushed)


cdef inline FrameView empty_frame(Framing framing, uint8_t type, int16_t command, int32_t id) noexcept:
    cdef Span nothing = Span(NULL, 0)
    framing.protocol = framing.protocol or 1
    return FrameView(framing, type, HESSIAN, command, 0, id, NO_TIMEOUT, nothing, nothing, nothing, nothing)


cdef check_sizes(bytes class_name, bytes header, body, Py_ssize_t max_header, Py_ssize_t max_frame):
    """A peer would close the connection over a frame that is too large, so it fails here instead."""
    if len(class_name) > LONGEST_NAME:
        raise SerializationError(f"a class name of {len(class_name)} bytes exceeds {LONGEST_NAME}")
    if len(header) > max_header:
        raise SerializationError(f"a header of {len(header)} bytes exceeds max_header_size ({max_header})")
    cdef Py_ssize_t size = LONGEST_FIXED_PART + len(class_name) + len(header) + len(body) + CRC_SIZE
    if size > min(max_frame, INT32_MAX):
        raise SerializationError(f"a frame of {size} bytes exceeds max_frame_size ({max_frame})")
