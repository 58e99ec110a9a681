"""Hashes that are stored or compared between requests."""

import hashlib
import json


def compute_digest(value: object) -> str:
    """Return the SHA-256 of `value` as canonical JSON.

    `value` must hold only JSON types with explicit keys, so that renaming a class or rewording a
    message changes no digest.
    """
    canonical_json = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical_json.encode()).hexdigest()
