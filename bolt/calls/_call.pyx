"""One outgoing call, from its encoding through its attempts to its outcome."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport monotonic
from libc.math cimport INFINITY

from bolt._codec cimport COMMAND_REQUEST, copy_of, decode_headers, encode_headers, parse_frame, span_of
from bolt._connection cimport check_sizes
from bolt.dispatch._context cimport running_context

from asyncio import CancelledError
from copy import copy

from bolt import limits
from bolt._core import failures
from bolt.dispatch._context import REQUEST_BAGGAGE, RESPONSE_BAGGAGE, prefixed, unprefixed
from bolt.errors import BoltError, CallTimeoutError, QueueFullError, RemoteError, SerializationError


cdef extern from "Python.h":
    void Py_SET_SIZE(object, Py_ssize_t)
    void Py_DECREF(object)

cdef bytes REFUSED = encode_headers({failures.REFUSED: failures.INTERCEPTED})
cdef double DEFAULT_TIMEOUT = limits.DEFAULT_TIMEOUT
cdef double SIGNAL_INTERVAL = 0.1  # A signal that another thread received interrupts no wait of this one.


cdef class Operation:
    """What can be called, with all that is the same for each of its calls."""

    def __init__(self, str name, format):
        self.name, self.method_name, self.format, self.header = name, name, format, b""
        self.serializer, self.command = format.serializer, COMMAND_REQUEST

    cdef write(self, Call call, request):
        """Sets the call's class name and body."""
        raise NotImplementedError

    cdef read(self, const FrameView* frame):
        """Returns the result in a reply whose status is success, or raises the error in it."""
        raise NotImplementedError

    cdef key_of(self, request):
        return request

    def error_of(self, reply):
        return failures.error_of(reply, self.format)


cdef class Lane:
    """The `channels` that calls may take in turn with no further thought, and their provider's `timeout`."""

    def __cinit__(self):
        self.channels = ()

    @property
    def in_flight(self):
        cdef Py_ssize_t count = 0
        for channel in self.channels:
            count += (<Channel>channel).load()
        return count if self.channels else self.count_in_flight()

    def count_in_flight(self):
        """While it has no `channels`."""
        raise NotImplementedError

    def note_choice(self, call):
        """On any thread: it was chosen while it has no `channels`, so the call is about to be placed."""

    cdef Channel channel_for(self, Call call):
        if self.timeout:
            call.take_providers_timeout(self.timeout)
        if not self.channels:
            return self.note_choice(call)
        self.turn = self.turn + 1 if self.turn + 1 < len(self.channels) else 0
        return <Channel>self.channels[self.turn]


cdef class Target(Lane):
    """Where calls go. Without `channels` of its own, `choose(call)` narrows that down to another lane.

    `ahead` may hold its next choices, the first at the end.
    """

    def __init__(self, Driver driver not None):
        self.driver, self.errors = driver, {}

    cdef Lane lane_for(self, Call call):
        if self.channels or self.choose is None:
            return self
        if not self.ahead:
            return self.choose(call)
        # As `pop`, but that would keep shrinking the list.
        cdef Py_ssize_t last = len(self.ahead) - 1
        lane = self.ahead[last]
        Py_SET_SIZE(self.ahead, last)
        Py_DECREF(lane)
        return lane

    def place(self, call):
        """On the loop: sends, keeps or fails a call that has no channel."""
        raise NotImplementedError

    def should_retry(self, call, error):
        """On any thread: hears of a failed attempt."""
        return False


cdef class Origin:
    """What a client and its views share.

    `target`, or with a registry `targets` by service name, spares them `resolve` for as long as it fits.
    """

    def resolve(self, service):
        return self.target

    def forget_targets(self):
        self.target = self.targets = None

    cdef Target known_target(self, Call call):
        return self.target if self.targets is None else self.targets.get(call.operation.service_name)

    cdef Target target_for(self, Call call):
        cdef Target target = self.known_target(call)
        return self.resolved(call) if target is None else target

    cdef Target target_on_running_loop(self, Call call):
        cdef Target target = self.known_target(call)
        if target is None or not target.driver.on_loop():
            target = self.resolved(call)
            if not target.driver.on_loop():
                call.refuse(RuntimeError("This connection belongs to another event loop; use its `blocking`"))
        return target

    cdef Target resolved(self, Call call):
        try:
            return self.resolve(call.operation.service)
        except Exception as error:
            call.refuse(error)


@cython.final
cdef class Call(Outgoing):
    """It ends exactly once, by `finish` or `abandon`. A task, a thread or a callback waits for that."""

    @property
    def hash_key(self):
        key = self.options.hash_key
        return self.operation.key_of(self.request) if key is None else key

    @property
    def idempotent(self):
        return self.operation.idempotent if self.options.idempotent is None else self.options.idempotent

    @property
    def retries(self):
        return self.options.retries

    @property
    def remaining(self):
        return self.final_deadline - monotonic()

    cdef prepare(self):
        """Starts the clock and encodes the request."""
        cdef Options options = self.options
        cdef Operation operation = self.operation
        cdef double timeout = self.timeout or options.timeout or operation.timeout or options.default_timeout
        self.serializer, self.command, self.offset = operation.serializer, operation.command, -1
        self.started, self.open_to_provider = monotonic(), timeout == 0
        self.final_deadline, self.header = self.started + (timeout or DEFAULT_TIMEOUT), options.header
        try:
            parent = running_context()
            if parent is not None:
                self.inherit(parent)
            if options.hooks is not None and self.command == COMMAND_REQUEST:
                self.trace()
            operation.write(self, self.request)
            self.set_header(self.header)
        except BaseException as error:
            if isinstance(error, SerializationError):
                error.call = operation.name
            self.refuse(error)
        self.deadline = self.final_deadline

    cdef refuse(self, error):
        """Raises, for a call that cannot start, once its hooks have heard."""
        self.end(None, error)
        self.outcome()

    cdef inherit(self, Context parent):
        self.parent = parent
        if not self.oneway:
            self.final_deadline = min(self.final_deadline, parent.deadline)
        if parent.has_baggage():
            carried = {key: value for key, value in parent.baggage.items() if key not in self.options.baggage}
            self.header += encode_headers(prefixed(REQUEST_BAGGAGE, carried))

    cdef trace(self):
        cdef OutgoingRpc rpc = OutgoingRpc.__new__(OutgoingRpc)
        rpc.hooks, rpc.header, rpc.request = self.options.hooks, self.header, self.request
        rpc.service, rpc.method = self.operation.service_name, self.operation.method_name
        rpc.oneway, rpc.started = self.oneway, self.started
        self.rpc = rpc
        rpc.start()

    cdef set_header(self, bytes header):
        # The later of two entries wins, so a user's header cannot redirect the call.
        self.header = header + self.operation.header if header else self.operation.header
        cdef Options options = self.options
        check_sizes(self.class_name, self.header, self.body, options.max_header_size, options.max_frame_size)

    cdef start(self, Target target, bint may_write):
        cdef Channel channel = None
        self.target = target
        target.calls += 1
        if self.bell is None:
            target.driver.watch(self)
        try:
            if may_write:
                channel = target.lane_for(self).channel_for(self)
            if self.on_done is not None and (channel is None or channel.paused):
                self.charge_to_target()
        except Exception as error:
            return self.fail(error)
        if channel is not None:
            self.send_at(channel, self.started)
        else:
            target.driver.post(self.place)

    cdef charge_to_target(self):
        """No one waits for a submitted call to find room, so a limit must stop them from piling up."""
        cdef Py_ssize_t size = len(self.body) + 256, limit = self.options.format.limits.max_queued_bytes
        if self.target.queued_bytes + size > limit:
            raise QueueFullError(f"the calls that wait to be sent have reached max_queued_bytes ({limit})")
        self.charge = size
        self.target.queued_bytes += size

    def place(self):
        """On the loop: has the target find it a connection."""
        # A thread's timeout and the loop's news of a loss can both ask for the same retry.
        if not self.done and self.channel is None:
            self.withdraw()
            self.target.place(self)

    cpdef take_providers_timeout(self, double timeout):
        """Replaces the default, unless the caller has set a timeout."""
        if self.open_to_provider:
            self.open_to_provider = False
            cap = INFINITY if self.parent is None or self.oneway else self.parent.deadline
            self.final_deadline = min(self.started + timeout, cap)
            self.set_deadline(self.final_deadline)

    cpdef send(self, Channel channel):
        self.send_at(channel, monotonic())
        if self.bell is not None:
            self.bell.ring()  # Its thread now has a socket to attend to.

    cdef send_at(self, Channel channel, double now):
        cdef OutgoingRpc rpc = self.rpc
        if rpc is not None:
            rpc.request_size = len(self.body)
            try:
                self.set_header(rpc.before_send(channel.peer, now))
            except SerializationError as error:
                return self.fail(error)
        if self.options.attempt_timeout and self.idempotent:
            self.set_deadline(min(self.final_deadline, now + self.options.attempt_timeout))
        if not self.done:
            self.peer = channel.peer
            channel.send(self, now)

    cdef set_deadline(self, double deadline):
        self.deadline = deadline
        if self.bell is None and not self.done:
            self.target.driver.watch(self)

    # What the channel and the clock report

    cdef on_written(self):
        self.target.queued_bytes -= self.charge
        self.charge = 0
        if self.oneway:
            self.finish(None, None)

    cdef on_reply(self, const FrameView* frame):
        if self.bell is None:
            self.urgent = True
            self.settle(frame)
        else:
            # Decoding can run a user's code, which belongs on the caller's own thread.
            self.unread_reply = copy_of(frame.whole)

    cdef on_lost(self, error, bint sent):
        # First, as a thread whose deadline comes during the copy no longer sees that it was sent.
        self.may_have_run = self.may_have_run or sent
        error = copy(error)
        error.may_have_run = sent
        self.attempt_failed(error)

    cpdef expire(self):
        if self.done or self.unread_reply is not None:
            return
        cdef bint sent = self.channel is not None and self.offset >= 0
        cdef bint last = self.deadline >= self.final_deadline
        stage = "the reply" if sent else "a connection" if self.channel is None else "room to send"
        self.withdraw()
        limit = self.final_deadline - self.started if last else self.options.attempt_timeout
        message = f"timed out after {max(limit, 0):.3g} s, waiting for {stage}"
        self.attempt_failed(CallTimeoutError(message, may_have_run=sent))

    cdef settle(self, const FrameView* frame):
        if self.rpc is not None:
            self.rpc.reply_header, self.rpc.response_size = copy_of(frame.header), frame.body.size
        try:
            if frame.header.size:
                self.take_headers(copy_of(frame.header))
            if frame.status == 0:
                result = self.operation.read(frame)
            else:
                raise self.operation.error_of(
                    failures.Reply(
                        frame.status, frame.serializer,
                        copy_of(frame.class_name), copy_of(frame.header), copy_of(frame.body),
                    )
                )
        except Exception as error:
            if isinstance(error, SerializationError) and error.status is None:
                error.may_have_run = True
            if isinstance(error, RemoteError) and REFUSED in copy_of(frame.header):
                error.may_have_run = False
            self.attempt_failed(error.with_traceback(None))
        else:
            self.finish(result, None)

    cdef take_headers(self, bytes header):
        check_sizes(b"", header, b"", self.options.max_header_size, self.options.max_frame_size)
        if self.options.response_headers is not None:
            self.options.response_headers.update(decode_headers(header))
        if self.parent is not None and RESPONSE_BAGGAGE.encode() in header:
            self.parent.response_baggage.update(unprefixed(RESPONSE_BAGGAGE, decode_headers(header)))

    cdef attempt_failed(self, error):
        self.urgent = False
        if isinstance(error, BoltError) and self.target.should_retry(self, error):
            self.may_have_run = self.may_have_run or error.may_have_run
            self.set_deadline(self.final_deadline)
            rpc = self.rpc
            if rpc is not None:
                rpc.retry(error)
            self.target.driver.post(self.place)
        else:
            self.fail(error)

    def fail(self, error):
        if isinstance(error, BoltError):
            error.call, error.peer = self.operation.name, error.peer or self.peer
            error.may_have_run = error.may_have_run or self.may_have_run
        self.finish(None, error)

    # The end

    cdef finish(self, result, error):
        if self.done:
            return
        waiter, on_done = self.waiter, self.on_done
        self.end(result, error)
        if self.error is not None:
            name = type(self.error).__name__
            self.target.errors[name] = self.target.errors.get(name, 0) + 1
        if waiter is not None:
            waiter.wake_now() if self.urgent else waiter.wake_soon()
        elif on_done is not None:
            on_done(self.result, self.error)
        elif self.bell is not None:
            self.bell.ring()

    cpdef abandon(self):
        """Ends the call where it stands: it is not sent if it was not yet, and its reply is dropped."""
        if not self.done:
            self.end(None, None if self.rpc is None else CancelledError())

    cdef end(self, result, error):
        if self.done:
            return
        rpc = self.rpc
        self.done, self.rpc = True, None
        self.withdraw()
        if self.target is not None:
            self.target.driver.deadlines.remove(self)
            self.target.queued_bytes -= self.charge
        self.charge = 0
        try:
            if rpc is not None:
                error = rpc.finish(result, error)
        finally:
            # Only now may a waiting thread go on: the hooks above can let it run.
            self.result, self.error, self.settled = result, error, True
            self.waiter = self.on_done = self.request = self.origin = self.parent = None

    cdef wait(self):
        """Blocks the caller's thread until the call has ended."""
        cdef FrameView frame
        cdef double left
        while not self.settled:
            left = SIGNAL_INTERVAL if self.done else min(self.deadline - monotonic(), SIGNAL_INTERVAL)
            if self.unread_reply is not None:
                reply, self.unread_reply = self.unread_reply, None
                parse_frame(span_of(reply), len(reply), &frame)
                self.settle(&frame)
            elif left <= 0:
                self.expire()
            elif self.channel is None:
                self.bell.wait(left)
            else:
                link = self.channel.link
                link.attend(self, left)
            PyErr_CheckSignals()

    cdef outcome(self):
        error, self.error = self.error, None
        if error is not None:
            raise error
        return self.result
