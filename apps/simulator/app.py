"""The WSGI application: one request in, through faults and throttles, and into the log."""

import json
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from threading import Event
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from waitress.channel import ClientDisconnected
from werkzeug.wrappers import Request, Response

from apps.simulator.builder import Builder
from apps.simulator.faults import Fault, PastAnswers
from apps.simulator.routes import dispatch
from apps.simulator.routes.calls import Call
from apps.simulator.routes.subscriptions import authorize
from apps.simulator.state import Options
from apps.simulator.throttles import Throttles
from apps.simulator.wire import ArmError, Document, Reply

HEADERS_OF_INTEREST = ("If-Match", "If-None-Match", "x-ms-client-request-id", "User-Agent")
NO_ANSWER = 0


@dataclass(frozen=True, slots=True)
class LoggedRequest:
    time: datetime
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: Document
    # What the client was told, or NO_ANSWER.
    status: int
    # Whether Azure accepted a write, whatever the client was told.
    applied: bool
    authenticated: bool


class Simulator(Builder):
    """`options` are the fields of Options, and can be changed later through `self.options`."""

    def __init__(self, clock: Callable[[], datetime], **options: Any) -> None:
        super().__init__(clock, Options(**options))
        self.faults: list[Fault] = []
        # Set to cut latency and hangs short, so that a server can stop at once.
        self.closing = Event()
        self._log: deque[LoggedRequest] = deque(maxlen=self.options.log_size)
        self._throttles = Throttles()
        self._past_answers = PastAnswers()

    @property
    def requests(self) -> list[LoggedRequest]:
        with self._lock:
            return list(self._log)

    def clear_requests(self) -> None:
        with self._lock:
            self._log.clear()

    def fail(self, method: str = "*", path: str = "", **how: Any) -> Fault:
        """Add a fault. `how` takes the fields of Fault."""
        self.faults.append(fault := Fault(method, path, **how))
        return fault

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        content = request.get_data()
        self.closing.wait(self.options.latency.total_seconds())
        with self.present() as azure:
            call = Call(azure, request.method, request.path, query=request.args.to_dict())
            call.origin = request.host_url.rstrip("/")
            call.headers = {
                name: request.headers[name]
                for name in HEADERS_OF_INTEREST
                if name in request.headers
            }
            fault = self._fault_for(call)
            reply = self._answer(call, content, fault)
            applied = call.method != "GET" and reply.status < 300
            if fault and fault.kind == "status":
                reply = fault.error().reply
            response = self._respond(request, reply, fault)
            silent = fault is not None and fault.kind in ("hang", "drop")
            self._log.append(
                LoggedRequest(
                    time=azure.now,
                    method=call.method,
                    path=call.path,
                    query=call.query,
                    headers=call.headers,
                    body=call.body,
                    status=NO_ANSWER if silent else reply.status,
                    applied=applied,
                    authenticated="Authorization" in request.headers,
                )
            )
        if fault and silent:
            self.closing.wait(fault.seconds if fault.kind == "hang" else 0)
            # Waitress takes this as its cue to close the connection without a word.
            raise ClientDisconnected
        return response(environ, start_response)

    def _fault_for(self, call: Call) -> Fault | None:
        first_page = "$skipToken" not in call.query
        striking = (
            fault
            for fault in self.faults
            if fault.strikes_now(call.method, call.path, first_page=first_page)
        )
        return next(striking, None)

    def _answer(self, call: Call, content: bytes, fault: Fault | None) -> Reply:
        try:
            call.body = _parse(content)
            if fault and not fault.lets_azure_act:
                raise fault.error()
            if "api-version" not in call.query:
                message = "The api-version query parameter is required."
                raise ArmError(400, "MissingApiVersionParameter", message)
            authorize(call)
            headroom = self._throttles.charge(call)
            reply = dispatch(call)
        except ArmError as error:
            return error.reply
        reply.headers |= headroom
        return reply

    def _respond(self, request: Request, reply: Reply, fault: Fault | None) -> Response:
        content = b"" if reply.body is None else json.dumps(reply.body).encode()
        kind = fault.kind if fault else None
        if request.method == "GET" and reply.status == 200:
            earlier = self._past_answers.before(request.full_path.lower(), content)
            if fault and kind == "stale":
                fault.strikes -= earlier == content  # It waits for an answer that has changed.
                content = earlier
        if kind == "malformed":
            content = content[: len(content) // 2] or b"{"
        return Response(content, reply.status, reply.headers, mimetype="application/json")


def _parse(content: bytes) -> Document:
    try:
        body = json.loads(content or b"{}")
    except ValueError, RecursionError:
        body = None
    if not isinstance(body, dict):
        raise ArmError(400, "InvalidRequestContent", "The request content is not a JSON object.")
    return body
