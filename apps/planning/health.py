"""What a health check's answer means. Only a pass opens a gate without votes."""

import math
from typing import NamedTuple

from apps.planning.documents import Document, dig

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
# No failure was found, but some data was unavailable. Approvers may vote; nothing is automatic.
PARTIAL = "partial"
AT_MOST, AT_LEAST = "at_most", "at_least"
# A few missing samples are normal. Many mean that we do not know what happened.
LEAST_COVERAGE = 0.8


class Result(NamedTuple):
    verdict: str
    detail: str


def judge_probe(status: int, text: str, expected_text: str) -> Result:
    if 200 <= status < 300:
        if expected_text in text:
            return Result(PASS, f"It answered {status}.")
        return Result(FAIL, f"It answered {status}, but without “{expected_text}”.")
    if status in {401, 403, 404, 429} or status < 400:
        return Result(INCONCLUSIVE, f"It answered {status}, which says nothing about health.")
    return Result(FAIL, f"It answered {status}.")


def judge_series(reply: Document, comparison: str, threshold: float, steps: int) -> Result:
    """A Prometheus range query passes if every sample of every series is within the threshold."""
    try:
        samples = [
            (at, float(value))
            for series in dig(reply, "data", "result")
            for at, value in series["values"]
        ]
    except KeyError, TypeError, ValueError:
        return Result(INCONCLUSIVE, "Prometheus did not answer with a range of numbers.")
    samples = [(at, value) for at, value in samples if not math.isnan(value)]
    if not samples:
        return Result(INCONCLUSIVE, "The query returned no data.")
    values = [value for _, value in samples]
    worst = max(values) if comparison == AT_MOST else min(values)
    words = (
        f"The worst value was {worst:g}; the limit is {comparison.replace('_', ' ')} {threshold:g}."
    )
    if worst > threshold if comparison == AT_MOST else worst < threshold:
        return Result(FAIL, words)
    if dig(reply, "warnings") or len({at for at, _ in samples}) < LEAST_COVERAGE * steps:
        return Result(INCONCLUSIVE, "The data covers only part of the period.")
    return Result(PASS, words)
