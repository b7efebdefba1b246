"""One incoming request, from its frame to its reply."""

cimport cython
from cpython.contextvars cimport PyContext_Enter, PyContext_Exit
from cpython.time cimport monotonic

from bolt._codec cimport COMMAND_REPLY, TYPE_REPLY, Span, span_of
from bolt._hooks cimport fire
from bolt.dispatch._context cimport enter_fresh_context

from inspect import iscoroutinefunction
from types import CoroutineType

from bolt._core import failures
from bolt.errors import SerializationError, Status
from bolt.java._shapes import declared_exception
from bolt._util.log import log


cdef class Processor:
    """Takes the frames of one class name."""

    cdef open(self, Request request, const FrameView* frame):
        """Sets the request's route and arguments, or else sets its reply and returns what is missing."""
        raise NotImplementedError


cdef class Route(Processor):
    """A handler, and how its outcomes are written."""

    def __init__(self, handler, str name, executor):
        self.handler, self.name, self.executor = handler, name, executor
        self.method_name, self.is_async = name, iscoroutinefunction(handler)
        if self.is_async and executor is not None:
            raise TypeError(f"{name} is an async def, which runs on the event loop and takes no executor")

    cdef write_result(self, Request request, result):
        raise NotImplementedError

    def failure_reply(self, error, format):
        return failures.failure(Status.SERVER_EXCEPTION, error, format)


cdef class Inbound(Receiver):
    """What a request needs from its dispatcher."""

    cdef run_on_loop(self, Request request):
        raise NotImplementedError

    cdef on_finished(self, Request request):
        raise NotImplementedError


@cython.final
cdef class IncomingRpc(Rpc):
    cdef Context context

    @property
    def headers(self):
        return self.context.headers

    @property
    def response_headers(self):
        return self.context.response_headers


@cython.final
cdef class Request(Context):
    @property
    def cancelled(self):
        return not self.oneway and (self.channel.error is not None or monotonic() >= self.deadline)

    cdef trace(self, Py_ssize_t body_size, error):
        cdef IncomingRpc rpc = IncomingRpc.__new__(IncomingRpc)
        rpc.context, rpc.side, rpc.peer, rpc.oneway = self, "server", self.peer, self.oneway
        rpc.started, rpc.request_size, rpc.error = self.received_at, body_size, error
        if self.route is not None:
            rpc.service, rpc.method = self.route.service_name, self.route.method_name
            rpc.request = self.arguments[0] if self.arguments and rpc.service is None else self.arguments
        self.rpc, self.variables = rpc, enter_fresh_context(self)
        PyContext_Exit(self.variables)
        fire(self.inbound.hooks.server_received, rpc, self.variables)

    cdef bint begin(self, double now) except -1:
        """Says whether the handler is still worth running."""
        if self.rpc is not None:
            self.rpc.queue_time = monotonic() - self.received_at
        if not self.oneway and (self.channel.error is not None or now >= self.deadline):
            self.outcome = "expired"
            return False
        if not self.oneway and self.channel.unsent_replies() >= self.channel.max_queued_bytes:
            # Small requests with large replies, from a peer that does not read them.
            self.set_reply("busy", failures.refusal(self.channel.excess()))
            return False
        self.active = True
        return True

    cdef enter(self):
        """Enters the request's own context variables, which start with nothing but the request."""
        if self.variables is None:
            self.variables = enter_fresh_context(self)
        else:
            PyContext_Enter(self.variables)

    cdef call_handler(self):
        if self.rpc is not None and self.inbound.hooks.interceptors:
            self.intercepted = True
            self.inbound.hooks.enter(self.rpc)
            self.intercepted = False
        return self.route.handler(*self.arguments)

    cdef leave_interceptors(self, result, error):
        self.rpc.response = result
        self.rpc.error = self.inbound.hooks.leave(self.rpc, error)
        return self.rpc.error

    def run(self):
        """Runs a `def` handler, on a thread of the executor."""
        if not self.begin(monotonic()):
            return
        self.enter()
        try:
            result = self.call_handler()
        except BaseException as error:
            self.fail(error)
        else:
            if type(result) is CoroutineType:
                self.coroutine = result  # A plain wrapper around an async def.
            else:
                # Encoded here, before this thread's next job can change it.
                self.succeed(result)
        finally:
            PyContext_Exit(self.variables)

    def deliver(self):
        # It counts from now, as the loop may not run again before this thread has made many more.
        self.channel.replies_on_their_way += len(self.reply_body or b"")
        self.inbound.driver.post(self)

    def on_loop(self, callback):
        self.inbound.driver.post(callback)

    def __call__(self):
        """Goes on after `run`, on the loop."""
        self.channel.replies_on_their_way -= len(self.reply_body or b"")
        if self.coroutine is None:
            self.finish()
        else:
            self.inbound.run_on_loop(self)

    cdef succeed(self, result):
        if self.rpc is not None and self.leave_interceptors(result, None) is not None:
            return self.fail(self.rpc.error)
        self.active, self.outcome = False, "ok"
        if self.oneway:
            return
        try:
            self.route.write_result(self, result)
            self.seal_reply()
        except Exception as error:
            log.error("The result of %s could not be sent to %s: %r", self.route.name, self.peer, error)
            reply = failures.failure(Status.RESULT_NOT_SERIALIZABLE, error, self.inbound.format)
            self.set_reply("error", reply)
            if self.rpc is not None:
                self.rpc.error = error

    cdef fail(self, error):
        if self.rpc is not None:
            error = self.leave_interceptors(None, error)
        self.active, self.outcome = False, "error"
        if self.intercepted:
            log.info("An interceptor refused %s for %s: %r", self.route.name, self.peer, error)
            self.response_headers[failures.REFUSED] = failures.INTERCEPTED
        else:
            if self._response_headers:  # They may be copied from a refusal further on.
                self._response_headers.pop(failures.REFUSED, None)
            # A declared exception is part of the interface, and no fault of this end.
            report = log.debug if declared_exception(type(error)) and not self.oneway else log.error
            report("%s failed for %s", self.route.name, self.peer, exc_info=error)
        if self.oneway:
            return
        format = self.inbound.format.using(self.serializer)
        try:
            self.set_reply("error", self.route.failure_reply(error, format))
            self.seal_reply()
        except Exception as unsendable:
            cause = SerializationError(f"the handler raised {type(error).__qualname__}, and {unsendable}")
            self.set_reply("error", failures.failure(Status.RESULT_NOT_SERIALIZABLE, cause, format))

    cdef seal_reply(self):
        if self._response_headers is not None or self._response_baggage is not None:
            # The later of two entries wins, so a handler's header cannot restate the outcome.
            self.reply_header = self.response_header() + self.reply_header
        self.channel.check_reply(self.reply_class, self.reply_header, self.reply_body)

    cdef set_result(self, bytes class_name, body):
        self.reply_serializer, self.reply_class, self.reply_header = self.serializer, class_name, b""
        self.reply_body = body

    cdef set_reply(self, str outcome, reply):
        self.outcome = outcome
        self.status, self.reply_serializer, self.reply_class, self.reply_header, self.reply_body = reply

    cpdef finish(self):
        """Sends the reply, if one is due. Runs on the loop, once for every request."""
        cdef FrameView frame
        body = self.reply_body
        if self.rpc is not None:
            self.report(body)
        # These refer back to the request, which its handler may have kept.
        self.variables = self.coroutine = self.arguments = self.reply_body = self.rpc = None
        if body is not None and not self.oneway:
            frame = FrameView(
                self.framing, TYPE_REPLY, self.reply_serializer, COMMAND_REPLY, self.status, self.id, 0,
                span_of(self.reply_class), span_of(self.reply_header), Span(NULL, 0), Span(NULL, 0),
            )
            self.channel.reply(&frame, body)
        self.channel.end_request(self.size, self.oneway)
        self.inbound.on_finished(self)

    cdef report(self, body):
        self.rpc.outcome, self.rpc.duration = self.outcome, monotonic() - self.received_at
        self.rpc.response_size = 0 if body is None or self.oneway else len(body)
        fire(self.inbound.hooks.server_send, self.rpc, self.variables)
