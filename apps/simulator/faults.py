"""Trouble on request: which calls go wrong, and how."""

import re
from collections import OrderedDict
from dataclasses import dataclass
from typing import Literal

from apps.simulator.throttles import throttled
from apps.simulator.wire import ArmError

Kind = Literal["status", "hang", "drop", "malformed", "stale"]

CODES = {
    401: "ExpiredAuthenticationToken",
    403: "AuthorizationFailed",
    404: "ResourceNotFound",
    409: "Conflict",
    412: "PreconditionFailed",
    500: "InternalServerError",
    503: "ServiceUnavailable",
    504: "GatewayTimeout",
}
REMEMBERED_URLS = 2000


@dataclass(slots=True)
class Fault:
    """Strikes requests whose path the regular expression `path` is found in, in any case."""

    method: str = "*"
    path: str = ""
    kind: Kind = "status"
    status: int = 500
    code: str = ""
    # Azure acts first, and only the answer goes wrong. Malformed and stale ones always do.
    after: bool = False
    # None never wears off.
    times: int | None = 1
    # The first match to strike, counted from 1.
    nth: int = 1
    # Spare the first page of a listing.
    later_pages: bool = False
    # Retry-After of a 429, or the length of a hang.
    seconds: float = 1
    matches: int = 0
    strikes: int = 0

    @property
    def lets_azure_act(self) -> bool:
        return self.after or self.kind in ("malformed", "stale")

    def strikes_now(self, method: str, path: str, *, first_page: bool) -> bool:
        if self.strikes == self.times or (self.later_pages and first_page):
            return False
        if self.method not in ("*", method) or not re.search(self.path, path, re.IGNORECASE):
            return False
        self.matches += 1
        self.strikes += self.matches >= self.nth
        return self.matches >= self.nth

    def error(self) -> ArmError:
        if self.status == 429:
            return throttled(int(self.seconds))
        code = self.code or CODES.get(self.status, "BadRequest")
        return ArmError(self.status, code, f"The request failed with status {self.status}.")


class PastAnswers:
    """What each URL answered before its latest change, for stale replies."""

    def __init__(self) -> None:
        self._answers: OrderedDict[str, tuple[bytes, bytes]] = OrderedDict()

    def before(self, url: str, current: bytes) -> bytes:
        """Remember the current answer, and return the last one that differed from it."""
        earlier, latest = self._answers.pop(url, (current, current))
        if latest != current:
            earlier = latest
        self._answers[url] = (earlier, current)
        if len(self._answers) > REMEMBERED_URLS:
            self._answers.popitem(last=False)
        return earlier
