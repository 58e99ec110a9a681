"""Log lines that name their request or operation, and hold no secret."""

import json
import logging
import re
from datetime import UTC, datetime
from importlib import import_module

from celery import current_task
from django.apps import apps

# Libraries quote URLs in their errors, so these go whoever wrote the line.
SECRETS = re.compile(
    r"""(?<=://)[^\s/]+(?=@)          # A user and password
      | (?<=\w\?)[\w$%-]+=[^\s'"]*    # A query, which may be signed
      | (?<=Bearer\ )[\w.~+/=-]+
      | (?<=/setup/)[\w-]+
      | [\w-]+(?=\.ics\b)             # A calendar feed
    """,
    re.VERBOSE,
)


class Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        ids = "".join(f" {name}={value}" for name, value in _ids().items())
        return f"{self.formatTime(record)} {record.levelname} {record.name}{ids}: {_text(record)}"


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": at, "level": record.levelname, "logger": record.name}
        return json.dumps({**line, **_ids(), "message": _text(record)})


def _text(record: logging.LogRecord) -> str:
    return SECRETS.sub("[hidden]", _format_fault(record) or logging.Formatter().format(record))


def _format_fault(record: logging.LogRecord) -> str:
    """A database fault fails every request and task, so it gets one line and no traceback."""
    if not (record.exc_info and apps.ready):
        return ""
    error = record.exc_info[1]
    if not (fault := import_module("apps.upkeep.database_faults").classify_error(error)):
        return ""
    cause = str(error).partition("\n")[0]
    return f"{record.getMessage()}: {fault.title}: {cause}"


def _ids() -> dict[str, object]:
    if current_task and current_task.name == "apps.operations.tasks.perform":
        return {"operation_id": current_task.request.args[0]} if current_task.request.args else {}
    # Logging is set up before models can be imported.
    request_id = apps.ready and import_module("apps.audit.log").request_id.get()
    return {"request_id": request_id} if request_id else {}
