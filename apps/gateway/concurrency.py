"""Parallel requests, the limit on them, and progress reports to the job that makes them."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Any

THREAD_COUNT = 8
UNLIMITED = nullcontext()

# Called before each request and after each successful read. It may raise to abort the job.
progress_callback: ContextVar[Callable[[], None] | None] = ContextVar("progress", default=None)
# Held for the duration of each request.
request_semaphore: ContextVar[AbstractContextManager[Any]] = ContextVar(
    "request_semaphore", default=UNLIMITED
)


def report_progress() -> None:
    if callback := progress_callback.get():
        callback()


def map_requests[T, R](request: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Call `request` for each item in parallel, under the caller's `request_semaphore`.

    Progress is reported from the caller's thread, because the pool's threads must not open
    database connections.
    """
    semaphore = request_semaphore.get()

    def initialize_thread() -> None:
        request_semaphore.set(semaphore)
        progress_callback.set(None)

    with ThreadPoolExecutor(THREAD_COUNT, initializer=initialize_thread) as pool:
        for result in pool.map(request, items):
            report_progress()
            yield result
