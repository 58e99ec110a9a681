# Needs only Python 3.15 and make. uv is installed under .tools if it is not on the PATH.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --locked --quiet

.PHONY: demo test test-long test-postgres lint agreement authorization faults bench

demo: $(UV)
	$(RUN) --no-dev fleetweb demo $(ARGS)

# More workers than cores, because the tests of real processes mostly wait.
PYTEST := pytest -n 4 --dist worksteal $(ARGS)

test: $(UV)
	$(RUN) $(PYTEST) -m "not long"

test-long: $(UV)
	$(RUN) $(PYTEST) -m long

# Fails if the server logs a deadlock, even one that a retry hid from the tests.
test-postgres: $(UV)
	$(RUN) python -m tests.servers $(PYTEST)

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports --no-logo

agreement: $(UV)
	$(RUN) python -m benchmarks.agreement $(ARGS)

authorization: $(UV)
	$(RUN) python -m tests.authorization.long_run $(ARGS)

faults: $(UV)
	$(RUN) python -m benchmarks.faults $(ARGS)

bench: $(UV)
	$(RUN) --group bench python -m benchmarks.speed $(ARGS)

# pip's --target works where the venv module is packaged apart, and the other way round.
.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv || \
		($(PYTHON) -m venv .tools && .tools/bin/pip install --quiet uv)
