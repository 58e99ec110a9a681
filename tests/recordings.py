"""Traffic recorded from real Azure, which is kept outside the repository."""

import json
import os
from pathlib import Path

import pytest


def samples() -> Path:
    folder = os.environ.get("FLEETWEB_TEST_SAMPLES")
    if not folder or not Path(folder).is_dir():
        pytest.skip("missing: Azure samples; set FLEETWEB_TEST_SAMPLES")
    return Path(folder)


def load(name):
    """The exchanges of one recording, such as `fleet-run-stop`, in recorded order."""
    path = samples() / "recordings" / f"{name.removesuffix('.json')}.json"
    return json.loads(path.read_text(encoding="utf-8"))
