"""Idempotency records for form POSTs. The database arbitrates between web processes."""

import json
import time
from base64 import urlsafe_b64encode
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from apps.accounts.models import FormSubmission

RETENTION = timedelta(days=7)
# A submission that is in progress for longer than this belongs to a process that died.
ABANDONED_AFTER = timedelta(minutes=5)
# Shorter than the 20 s request timeout of htmx, so that the browser receives the response.
WAIT_TIMEOUT_SECONDS = 15.0
POLL_INTERVAL_SECONDS = 0.1


class SubmissionInProgressError(Exception):
    """An identical submission did not finish within `WAIT_TIMEOUT_SECONDS`."""


class Submission:
    """One logical submission. `fingerprint` contains a random key and is never stored."""

    def __init__(self, fingerprint: str) -> None:
        self._digest = salted_hmac("submission.id", fingerprint, algorithm="sha256").hexdigest()
        key = salted_hmac("submission.response", fingerprint, algorithm="sha256").digest()
        self._cipher = Fernet(urlsafe_b64encode(key))

    def claim_or_get_result(self) -> dict[str, Any] | None:
        """Return the stored result, or None if the caller now holds the claim and must execute."""
        timeout_at = time.monotonic() + WAIT_TIMEOUT_SECONDS
        while time.monotonic() < timeout_at:
            record = self._get_records().first()
            if record and record.response:
                result: dict[str, Any] = json.loads(self._cipher.decrypt(record.response))
                return result
            if self._take_over(record) if record else self._insert_claim():
                return None
            time.sleep(POLL_INTERVAL_SECONDS)
        raise SubmissionInProgressError

    def store_result(self, result: dict[str, Any]) -> None:
        ciphertext = self._cipher.encrypt(json.dumps(result).encode())
        self._get_records().update(response=ciphertext.decode())

    def release_claim(self) -> None:
        """Allow the same values to be submitted again, because they had no effect."""
        self._get_records().filter(response="").delete()

    def _get_records(self) -> QuerySet[FormSubmission]:
        return FormSubmission.objects.filter(digest=self._digest)

    def _insert_claim(self) -> bool:
        try:
            with transaction.atomic():
                FormSubmission.objects.create(digest=self._digest)
        except IntegrityError:
            return False
        return True

    def _take_over(self, record: FormSubmission) -> bool:
        now = timezone.now()
        if now - record.created_at < ABANDONED_AFTER:
            return False
        unchanged = self._get_records().filter(response="", created_at=record.created_at)
        return bool(unchanged.update(created_at=now))


def get_expired_submissions() -> QuerySet[FormSubmission]:
    return FormSubmission.objects.filter(created_at__lt=timezone.now() - RETENTION)
