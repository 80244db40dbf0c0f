PYTHON ?= python3
PROCESSES ?= 3
BENCHMARKS ?= probes replay steps enumeration appends large_log workers webhook startup
BIN := .venv/bin
# The examples are copied into the environment, so a change to one installs again.
INSTALLED_FROM := pyproject.toml constraints.txt $(shell find examples -type f -not -name '*.pyc')

.PHONY: demo test test-all compose-test faults bench lint format pins demo-packages test-packages

demo: demo-packages .venv/.runtime
	$(BIN)/reproof demo

test: test-packages lint
	$(BIN)/pytest --numprocesses=$(PROCESSES) $(ARGS)

test-all: ARGS += -m ''
test-all: test

# compose.yaml, run for real on the tests' private engine. Needs root.
compose-test: test-packages .venv/.development
	CI=1 $(BIN)/pytest -m exhaustive tests/compose $(ARGS)

faults: test-packages .venv/.development
	$(BIN)/python -m tests.faults --tasks 1000 --seed 1

# Each exits 1 if it misses its target, and the others still run.
bench: test-packages .venv/.development
	@status=0; for name in $(BENCHMARKS); do \
		$(BIN)/python -m benchmarks.$$name || status=1; done; exit $$status

lint: .venv/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.development
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# Needs uv. Its own lock file would record the index's address; this one holds only versions.
pins:
	uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

demo-packages test-packages:
	@PYTHON=$(PYTHON) sh scripts/system-packages.sh $(@:-packages=)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: $(INSTALLED_FROM) | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable .
	@touch $@

.venv/.development: $(INSTALLED_FROM) | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/.runtime
