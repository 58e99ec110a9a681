"""The long run of the authorization state machine."""

import argparse
import logging
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import repeat
from logging.handlers import BufferingHandler

import django

# Minimizing replays a sequence once for each of its steps.
MAX_REPORTS_PER_INVARIANT = 2


def run_process(sequence_count, seed, topics):
    """Return the counts, a report for each failure, and the product's operation kinds."""
    os.environ.pop("FLEETWEB_TEST_DATABASE_URL", None)  # Each process needs its own database.
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.test.utils import setup_databases, setup_test_environment

    from apps.operations import registry
    from fleetweb.celery import app
    from tests.authorization.installation import create_installation
    from tests.authorization.machine import Search

    setup_test_environment(debug=False)
    setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    app.loader.import_default_modules()
    # Workers log an unexpected error and continue.
    errors = BufferingHandler(capacity=sys.maxsize)
    errors.addFilter(lambda record: bool(record.exc_info) and record.name.startswith("apps."))
    logging.getLogger().addHandler(errors)
    with create_installation() as installation:
        search = Search(installation, topics, log=partial(print, f"Seed {seed}:", file=sys.stderr))
        started_at = time.process_time()
        search.run(sequence_count, seed)
        search.counts["CPU seconds"] = round(time.process_time() - started_at)
        reports = search.describe_failures(MAX_REPORTS_PER_INVARIANT)
    reports += sorted({f"A worker logged {record.exc_info[1]!r}." for record in errors.buffer})
    return search.counts, [f"Seed {seed}: {report}" for report in reports], set(registry.kinds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sequences", type=int, default=2000, help="in total")
    parser.add_argument("--seed", type=int, default=1, help="each further process adds 1")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--topic", action="append", default=[], help="enable only these topics")
    arguments = parser.parse_args()
    if not 1 <= arguments.processes <= arguments.sequences:
        parser.error("--processes must be at least 1 and at most --sequences.")
    indexes = range(arguments.processes)
    sequence_counts = [len(range(index, arguments.sequences, len(indexes))) for index in indexes]
    with ProcessPoolExecutor(arguments.processes, max_tasks_per_child=1) as executor:
        seeds = [arguments.seed + index for index in indexes]
        results = list(executor.map(run_process, sequence_counts, seeds, repeat(arguments.topic)))

    counts = sum((result[0] for result in results), Counter())
    failures = [report for result in results for report in result[1]]
    missing = sorted(kind for kind in results[0][2] if not counts[f"operation {kind} done"])
    if missing and not arguments.topic:
        failures.append(f"No operation of these kinds was completed: {', '.join(missing)}.")
    for name, count in sorted(counts.items()):
        print(f"{count:7} {name}")
    print("\n".join(failures) or f"No violation in {counts['sequences']} sequences.")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
