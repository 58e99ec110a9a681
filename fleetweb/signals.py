"""Shutdown on SIGINT and SIGTERM."""

import os
import signal
from types import FrameType

INTERRUPTED_EXIT_CODE = 128 + signal.SIGINT


def stop_on_signals() -> None:
    """Make the first SIGINT or SIGTERM raise KeyboardInterrupt in the main thread."""
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, _begin_shutdown)


def exit_on_next_interrupt() -> None:
    signal.signal(signal.SIGINT, _exit_immediately)


def _begin_shutdown(signal_number: int, frame: FrameType | None) -> None:
    # A supervisor can signal both the process and its group, which must not cut tasks short.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    exit_on_next_interrupt()
    raise KeyboardInterrupt


def _exit_immediately(signal_number: int, frame: FrameType | None) -> None:
    """Skip the wait for running tasks. Their leases expire, and the next start resumes them."""
    os._exit(INTERRUPTED_EXIT_CODE)
