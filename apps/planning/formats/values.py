"""A strategy's single values. Each reader returns Azure's spelling or raises ValueError."""

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from itertools import count

from apps.planning import selectors

INT32 = 2**31 - 1
MAX_DISPLAY_NAME = 100
MAX_SELECTOR = 512
NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
OFFSET = re.compile(r"[-+]((0[0-9]|1[0-3]):[0-5][0-9]|14:00)")
# Neither a database nor a UTF-8 file can hold these.
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def name_problem(name: str, max_length: int = 50) -> str | None:
    if not name:
        return "Enter a name."
    if len(name) > max_length:
        return f"Use at most {max_length} characters; this name has {len(name)}."
    if not NAME.fullmatch(name):
        return "Use lower-case letters, digits and hyphens, with no hyphen at either end."
    return None


def unused_name(wanted: str, taken: set[str]) -> str:
    """A valid stage or group name like `wanted`, which is then added to `taken`."""
    stem = re.sub(r"[^a-z0-9]+", "-", wanted.lower())[:45].strip("-") or "other"
    candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    found = next(candidate for candidate in candidates if candidate not in taken)
    taken.add(found)
    return found


def fold(word: object) -> str:
    """What `maxConcurrency`, `MaxConcurrency` and `max_concurrency` have in common."""
    return word.strip().lower().replace("_", "") if isinstance(word, str) else ""


def shown(word: object) -> str:
    """A word of the user's, made fit for a message."""
    return UNSTORABLE.sub("?", str(word)[:80])


def suggestion(word: object, known: Iterable[str]) -> str:
    spellings = {fold(each): each for each in known}
    if close := get_close_matches(fold(shown(word)), spellings, n=1):
        return f"Did you mean “{spellings[close[0]]}”?"
    return f"Use one of: {', '.join(spellings.values())}."


def choice(options: Sequence[str], noun: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        word = _text(value)
        for option in options:
            if fold(option) == fold(word):
                return option
        raise ValueError(f"“{shown(word)}” is not {noun}. {suggestion(word, options)}")

    return read


def name(value: object) -> str:
    text = _text(value).strip()
    if problem := name_problem(text):
        raise ValueError(problem)
    return text


def display_name(value: object) -> str:
    return _text(value, MAX_DISPLAY_NAME)


def selector(value: object) -> str:
    text = _text(value, MAX_SELECTOR).strip()
    selectors.parse(text)
    return text


def limit(least: int, most: int = INT32) -> Callable[[object], str]:
    def read(value: object) -> str:
        number, unit = _amount(value) or (-1, "")
        if not least <= number <= (100 if unit else most):
            counts = f"{least} or more" if most == INT32 else f"{least} to {most}"
            raise ValueError(f"Use a count of {counts}, or a percentage of {least}% to 100%.")
        return f"{number}{unit}"

    return read


def seconds(value: object) -> int:
    number, unit = _amount(value) or (-1, "")
    if unit or not 0 <= number <= INT32:
        raise ValueError(f"Use a whole number of seconds, from 0 to {INT32:,}.")
    return number


def time_of_day(value: object) -> str:
    clock = _text(value).strip()
    if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]", clock):
        raise ValueError("Use a 24-hour time such as 22:30.")
    return clock.zfill(5)


def utc_offset(value: object) -> str:
    offset = _text(value).strip()
    if not OFFSET.fullmatch(offset):
        raise ValueError("Use an offset from -14:00 to +14:00, such as +01:00.")
    return offset


def _text(value: object, max_length: int = INT32) -> str:
    if not isinstance(value, str):
        raise ValueError("This must be text, in quotes.")
    if len(value) > max_length:
        raise ValueError(f"Use at most {max_length:,} characters; this has {len(value):,}.")
    if UNSTORABLE.search(value):
        raise ValueError("This holds a character that is not text. Type it again.")
    return value


def _amount(value: object) -> tuple[int, str] | None:
    """A whole number and its unit, `%` or none."""
    if isinstance(value, str) and (match := re.fullmatch(r"\s*([0-9]{1,10})\s*(%?)\s*", value)):
        return int(match[1]), match[2]
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        return int(value), ""
    return None
