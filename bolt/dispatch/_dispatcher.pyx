"""Decides what becomes of each incoming request."""

cimport cython
from cpython.time cimport monotonic
from libc.math cimport INFINITY

from bolt._codec cimport COMMAND_REQUEST, TYPE_ONEWAY, FrameView, copy_of, spells
from bolt._connection cimport Channel
from bolt._driver cimport Driver
from bolt._hooks cimport Hooks
from bolt.dispatch._request cimport Inbound, Processor, Request
from bolt.dispatch._tasks cimport TaskPool

from bolt._core import failures
from bolt.errors import ProtocolError, Status
from bolt._util.log import log

OUTCOMES = ("ok", "error", "busy", "expired", "not_found", "undecodable", "dropped")

cdef double COMPLAINT_INTERVAL = 1.0


@cython.final
cdef class Dispatcher(Inbound):
    """Only it answers "busy" or "not found", and only before a handler starts."""

    cdef dict processors
    cdef bytes latest_class
    cdef Processor latest_processor
    cdef object executor, batch_executor
    cdef list batch
    cdef readonly TaskPool tasks
    cdef readonly Py_ssize_t active
    cdef Py_ssize_t succeeded
    cdef dict mishaps
    cdef double next_complaint

    def __init__(self, Driver driver not None, dict processors not None, executor, format, Hooks hooks):
        self.driver, self.processors, self.format, self.hooks = driver, processors, format, hooks
        self.executor, self.batch = executor, []
        self.tasks = TaskPool(driver)
        self.mishaps = dict.fromkeys(OUTCOMES, 0)

    @property
    def outcomes(self):
        return {**self.mishaps, "ok": self.succeeded}

    cdef on_request(self, Channel channel, const FrameView* frame):
        cdef Request request = Request.__new__(Request)
        request.inbound, request.channel = self, channel
        request.peer, request.connection = channel.peer, channel.owner
        request.framing, request.id, request.serializer = frame.framing, frame.id, frame.serializer
        request.oneway, request.size = frame.type == TYPE_ONEWAY, frame.whole.size
        request.header, request.received_at = copy_of(frame.header), channel.last_read
        request.timeout = INFINITY if request.oneway or frame.timeout <= 0 else frame.timeout / 1000.0
        request.deadline = request.received_at + request.timeout

        # A one-way message cannot be sent elsewhere, so a server that drains still runs it.
        reason = channel.excess() if request.oneway or channel.refusal is None else channel.refusal
        channel.begin_request(request.size, request.oneway)
        self.active += 1
        # A tracer wants to know what was refused, too.
        error = self.open(request, frame) if reason is None or self.hooks is not None else None
        if self.hooks is not None:
            request.trace(frame.body.size, error)
        if reason is not None:
            self.refuse(request, reason)
        elif request.outcome is not None:
            request.finish()
        elif request.route.is_async:
            self.tasks.run(request)
        else:
            self.enqueue(request, self.executor if request.route.executor is None else request.route.executor)

    cdef enqueue(self, Request request, executor):
        if executor is not self.batch_executor or request.oneway:
            self.offer_batch(False)
        if request.oneway:
            return executor.add(request)  # The connection bounds these, by slowing their sender.
        # A worker woken before the loop has read all there is could only wait for the GIL.
        if not self.batch:
            self.driver.after_reads(self._offer_last_batch)
        self.batch_executor = executor
        self.batch.append(request)

    def _offer_last_batch(self):
        self.offer_batch(True)

    cdef offer_batch(self, bint at_leisure):
        if self.batch:
            batch, self.batch = self.batch, []
            for request, reason in self.batch_executor.offer_all(batch, at_leisure):
                self.refuse(request, reason)

    cdef refuse(self, Request request, str reason):
        request.set_reply("dropped" if request.oneway else "busy", failures.refusal(reason))
        if reason != failures.DRAINING:  # Such a call only moves to another server.
            self.complain(request, "was refused", reason)
        request.finish()

    cdef open(self, Request request, const FrameView* frame):
        """Returns the error, if the request cannot be decoded."""
        if self.latest_processor is None or not spells(frame.class_name, self.latest_class):
            self.latest_class = copy_of(frame.class_name)
            self.latest_processor = self.processors.get(self.latest_class)
        cdef Processor processor = self.latest_processor
        try:
            if frame.command != COMMAND_REQUEST:
                raise ProtocolError(f"unknown command {frame.command}")
            if len(request.header) > request.channel.max_header_size:
                raise ProtocolError(f"the header exceeds max_header_size ({request.channel.max_header_size})")
            if processor is None:
                name = copy_of(frame.class_name).decode(errors="replace")
                request.set_reply("not_found", failures.not_found(name, self.format))
                self.complain(request, "has no handler", name)
            elif (missing := processor.open(request, frame)) is not None:
                self.complain(request, "has no handler", missing)
        except Exception as error:
            request.set_reply(
                "undecodable", failures.failure(Status.REQUEST_NOT_DESERIALIZABLE, error, self.format)
            )
            self.complain(request, "could not be decoded", str(error))
            return error

    cdef complain(self, Request request, str what, detail):
        # The peer chooses how often this happens, so the log gets a sample and the counters get all.
        if monotonic() >= self.next_complaint:
            self.next_complaint = monotonic() + COMPLAINT_INTERVAL
            kind = "A one-way message" if request.oneway else "A request"
            log.warning("%s from %s %s: %.300r", kind, request.peer, what, detail)

    cdef run_on_loop(self, Request request):
        self.tasks.run(request)

    cdef on_finished(self, Request request):
        if request.outcome == "ok":
            self.succeeded += 1
        else:
            self.mishaps[request.outcome] += 1
        self.active -= 1
