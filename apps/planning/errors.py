"""The two ways in which a rule says no. Pages and the API translate them."""

from collections.abc import Mapping


class Invalid(Exception):
    """The input is wrong. Problems are keyed by field path, such as `stages.0.name`."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        self.problems = dict(problems)
        super().__init__(
            "\n".join(f"{path}: {text}" if path else text for path, text in problems.items())
        )


class Refused(Exception):
    """The input is fine, but a rule forbids the action now. The message says what to do."""
