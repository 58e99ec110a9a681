from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.core.exceptions import PermissionDenied
from drf_standardized_errors.formatter import ExceptionFormatter
from drf_standardized_errors.handler import ExceptionHandler
from drf_standardized_errors.types import Error
from rest_framework import exceptions

from apps.planning.errors import Invalid, Refused
from apps.upkeep.database_faults import RETRY_AFTER_SECONDS, classify_error

MAX_ERRORS = 100
# Errors quote the input, in `attr` and in `detail`.
MAX_ATTR_LENGTH, MAX_DETAIL_LENGTH = 200, 2000


class Refusal(exceptions.APIException):
    status_code = 409
    default_code = "refused"


class DatabaseUnavailable(exceptions.APIException):
    status_code = 503
    wait = RETRY_AFTER_SECONDS  # Sent as Retry-After.


class Handler(ExceptionHandler):
    def convert_known_exceptions(self, exc: Exception) -> Exception:
        if fault := classify_error(exc):
            return DatabaseUnavailable(fault.message, f"database_{fault.code}")
        match exc:
            case Invalid():
                problems = {path or "non_field_errors": text for path, text in exc.problems.items()}
                return exceptions.ValidationError(problems)
            case Refused():
                return Refusal(str(exc))
            case PermissionDenied():
                return exceptions.PermissionDenied(str(exc))
            case RecursionError():
                return exceptions.ParseError("The JSON is nested too deeply.")
        return super().convert_known_exceptions(exc)


class BoundedFormatter(ExceptionFormatter):
    """Limits the number and the length of validation errors in a response."""

    def get_errors(self) -> list[Error]:
        if not isinstance(self.exc, exceptions.ValidationError):
            return super().get_errors()
        errors = list(islice(_iter_errors(self.exc.detail, None), MAX_ERRORS + 1))
        if len(errors) > MAX_ERRORS:
            message = f"There are more errors. Only the first {MAX_ERRORS} are listed."
            errors[-1] = Error("too_many_errors", message, None)
        return errors


def _iter_errors(detail: Any, attr: str | None) -> Iterator[Error]:
    if isinstance(detail, exceptions.ErrorDetail):
        yield Error(str(detail.code), _truncate_text(detail, MAX_DETAIL_LENGTH), attr)
        return
    for key, item in detail.items() if isinstance(detail, dict) else enumerate(detail):
        if isinstance(detail, list) and isinstance(item, exceptions.ErrorDetail):
            yield from _iter_errors(item, attr)
        else:
            path = f"{attr}.{key}" if attr else str(key)
            yield from _iter_errors(item, _truncate_text(path, MAX_ATTR_LENGTH))


def _truncate_text(text: str, max_length: int) -> str:
    return str(text) if len(text) <= max_length else f"{text[: max_length - 1]}…"
