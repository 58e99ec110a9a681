"""Running network code, ours or a library's, within a time limit and off forbidden addresses.

Python announces each `socket.connect` to audit hooks. That is the one place where the address is
final, whichever library dials and whatever DNS answered a moment ago.
"""

import logging
import socket
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from apps.outbound import addresses
from apps.outbound.errors import OutboundError


@dataclass(slots=True)
class _Call:
    sockets: list[socket.socket] = field(default_factory=list)
    refused: bool = False
    over: bool = False

    def admit(self, connection: socket.socket, address: Any) -> None:
        if not isinstance(address, tuple) or addresses.resolves_to_forbidden(address[0]):
            self.refused = True
        if self.refused or self.over:
            raise PermissionError
        self.sockets.append(connection.dup())  # TLS takes over the original.

    def hang_up(self) -> None:
        self.over = True
        for each in self.sockets:
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


_current: ContextVar[_Call | None] = ContextVar("outbound_call", default=None)


def guarded[T](work: Callable[[], T], *, seconds: float) -> T:
    """Threads that `work` starts are covered too, if they inherit its context."""
    _install()
    call, context, pool = _Call(), copy_context(), ThreadPoolExecutor(1, "outbound")
    context.run(_current.set, call)
    # Socket time-outs apply to each read, and not to DNS at all, so we wait from outside.
    result = pool.submit(context.run, work)
    pool.shutdown(wait=False)
    finished = wait([result], seconds).done
    call.hang_up()
    if call.refused:
        raise OutboundError(addresses.REFUSAL)
    if not finished:
        raise OutboundError(f"No complete answer within {seconds:g} s.")
    return result.result()


@cache
def _install() -> None:
    sys.addaudithook(_on_event)
    for name in ("urllib3.connection", "urllib3.connectionpool"):  # They log URLs.
        logging.getLogger(name).addFilter(lambda _: _current.get() is None)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.connect" and (call := _current.get()):
        call.admit(*arguments)
