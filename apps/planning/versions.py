"""Kubernetes versions and node images, in the order in which Azure releases them."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache

ABSENT = -1
VERSION = re.compile(r"v?(\d{1,3})\.(\d{1,3})(?:\.(\d{1,4})(?:-(\d{1,4}))?)?", re.ASCII)
IMAGE = re.compile(r"(.+?)-(\d+\.\d+\.\d+(?:-\d+\.\d+\.\d+)?)", re.ASCII)


@dataclass(frozen=True, slots=True, order=True)
class Version:
    """`1.35`, `1.35.4` or Nexus's `v1.27.1-4`, whose suffix is a bundle, not a pre-release.

    An absent part sorts first, so `1.35.4 >= 1.35`: any patch satisfies an alias.
    """

    major: int
    minor: int
    patch: int = ABSENT
    bundle: int = ABSENT

    def __str__(self) -> str:
        text = f"{self.major}.{self.minor}"
        if self.patch != ABSENT:
            text += f".{self.patch}"
        return text if self.bundle == ABSENT else f"v{text}-{self.bundle}"

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str | None) -> Version | None:
        match = VERSION.fullmatch(text.strip()) if text else None
        return Version(*(int(part) for part in match.groups() if part)) if match else None

    @property
    def line(self) -> Version:
        """The minor release that this version belongs to."""
        return Version(self.major, self.minor)

    @property
    def is_alias(self) -> bool:
        return self.patch == ABSENT


@dataclass(frozen=True, slots=True)
class NodeImage:
    """An image such as `AKSUbuntu-2204gen2containerd-202602.13.5`. Compare within a family."""

    name: str
    family: str
    release: tuple[int, ...]

    def __str__(self) -> str:
        return self.name

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str | None) -> NodeImage | None:
        match = IMAGE.fullmatch(text) if text else None
        if not match:
            return None
        release = tuple(int(part) for part in re.split(r"[.-]", match[2]))
        if not match[1].startswith("AKSWindows") and release[0] < 10_000:
            # The old YYYY.MM.DD form, brought to today's YYYYMM.DD.n.
            release = (release[0] * 100 + release[1], release[2], 0)
        return NodeImage(match[0], match[1], release)

    @property
    def published(self) -> date | None:
        windows = self.family.startswith("AKSWindows")
        digits = f"20{self.release[2]:06}" if windows else f"{self.release[0]}{self.release[1]:02}"
        try:
            return datetime.strptime(digits, "%Y%m%d").date()
        except ValueError:
            return None
