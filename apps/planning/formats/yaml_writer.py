"""YAML that means the same to every parser."""

import re
import sys
from collections.abc import Iterable

import yaml

from apps.planning.documents import Document

# PyYAML leaves `1e3`, `0o7` and `y` bare, which Kubernetes reads as numbers and a boolean.
SAFE_BARE = re.compile(r"[A-Za-z/$][-\w./:${}]+", re.ASCII)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = None if SAFE_BARE.fullmatch(text) else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump(documents: Iterable[Document]) -> str:
    return yaml.dump_all(
        documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
