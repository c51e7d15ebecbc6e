# docs/development.md says what each target does and needs. Python packages are installed in .venv.

PYTHON ?= python3
VENV ?= .venv
# The Cargo profile of the Python package. Use PROFILE=release for benchmarks.
PROFILE ?= quick
CARGO_TARGET_DIR ?= target

BIN := $(abspath $(VENV))/bin
export VIRTUAL_ENV := $(abspath $(VENV))
export PYO3_PYTHON := $(BIN)/python

.PHONY: demo test lint lint-workflows format test-rust test-python test-install develop clean

demo: develop
	$(BIN)/maskwright generate examples/person.schema.json - < examples/person.txt

test: lint test-rust test-python test-c

lint: $(VENV)/dev
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

lint-workflows:
	actionlint

format: $(VENV)/dev
	cargo fmt --all
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

test-rust:
	cargo test --locked

test-python: $(VENV)/dev develop
	$(BIN)/pytest

# Slow: it makes three release builds.
test-install: $(VENV)/demo
	PATH="$(BIN):$$PATH" ci/check-install $(PYTHON)

develop: $(VENV)/demo
	$(BIN)/maturin develop --locked --profile $(PROFILE)

clean:
	cargo clean
	rm -rf $(VENV) python/maskwright/*.so

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet 'pip>=25.1'

# Each marks that the dependency group of that name in pyproject.toml is installed.
$(VENV)/bench $(VENV)/demo $(VENV)/dev $(VENV)/llama: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --group $(@F)
	touch $@

include bench/bench.mk capi/capi.mk ci/engines.mk
