from collections.abc import Callable
from uuid import uuid4

from django.http import HttpRequest, HttpResponse

from apps.audit import log

Handler = Callable[[HttpRequest], HttpResponse]


def note_door(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        door = log.via.set("api" if request.path.startswith("/api/") else "page")
        # Never the caller's own, which could pass one request off as part of another.
        identity = log.request_id.set(uuid4().hex)
        try:
            response = get_response(request)
            response["X-Request-ID"] = log.request_id.get()
            return response
        finally:
            log.request_id.reset(identity)
            log.via.reset(door)

    return middleware
