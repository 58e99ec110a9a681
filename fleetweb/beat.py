"""Beat keeps no state and only asks what is due, so a second one does no harm."""

import logging
import time
from contextlib import suppress
from typing import Any

from celery import beat
from django.conf import settings
from django.db import DatabaseError, connection
from redis import RedisError

from apps.upkeep import heartbeats
from apps.upkeep.models import Heartbeat

logger = logging.getLogger(__name__)

# With this many tasks waiting, the workers are down or behind, and more ticks would only pile up.
BACKLOG = 200


class Scheduler(beat.Scheduler):  # type: ignore[misc]
    next_heartbeat = 0.0
    broker_is_down = False

    def tick(self, *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() >= self.next_heartbeat:
            self._heartbeat()
            self.next_heartbeat = time.monotonic() + heartbeats.EVERY_SECONDS
        self._reset_schedule_after_clock_step()
        return super().tick(*args, **kwargs)

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        try:
            waiting = producer.channel.queue_declare("live").message_count
        except RedisError as error:
            if not self.broker_is_down:
                logger.error("Redis cannot be used, so no work is handed out: %s", error)
            self.broker_is_down = True
            return
        self.broker_is_down = False
        if waiting < BACKLOG:
            super().apply_entry(entry, producer)

    def _reset_schedule_after_clock_step(self) -> None:
        """Celery would send nothing until the clock reached each entry's `last_run_at` again."""
        now = self.app.now()
        for entry in self.schedule.values():
            if entry.last_run_at > now:
                entry.last_run_at = now - entry.schedule.run_every
                self.populate_heap()

    def _heartbeat(self) -> None:
        with suppress(OSError):  # Beat must outlast a full or read-only disk.
            settings.ALIVE_FILE.touch()
        try:
            heartbeats.record(Heartbeat.Part.BEAT)
        except DatabaseError as error:
            logger.warning("The database cannot be used: %s", error)
        finally:
            connection.close()
