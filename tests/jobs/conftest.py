from tests.latency import workers  # noqa: F401
