from datetime import date, datetime, time, tzinfo


def parse_deadline(text: str, zone: tzinfo) -> datetime:
    """A time, or a date, which means the end of that day. Raises ValueError."""
    try:
        deadline = datetime.combine(date.fromisoformat(text), time(23, 59, 59))
    except ValueError:
        try:
            deadline = datetime.fromisoformat(text)
        except ValueError:
            raise ValueError("Give a date such as 2027-03-31, or an ISO 8601 time.") from None
    if not 2000 <= deadline.year < 2200:
        raise ValueError("Give a year from 2000 to 2199.")
    return deadline if deadline.tzinfo else deadline.replace(tzinfo=zone)


def get_deadline_error(deadline: datetime, now: datetime) -> str | None:
    """Return the validation error for a newly entered `deadline`, or None if it is after `now`."""
    return "The deadline is in the past. Give a time in the future." if deadline <= now else None
