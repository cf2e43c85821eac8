PYTHON ?= python3
BIN := .venv/bin
RESULTS ?= results

# Public data for tests and benchmarks: HCM_DATA, or else a copy beside the checkout.
HCM_DATA ?= $(abspath $(wildcard ../shared/data))
ifneq ($(HCM_DATA),)
export HCM_DATA
endif

.PHONY: benchmark test lint speed wheel-check reference

benchmark: .venv/installed
	$(BIN)/python train.py experiment=quick results="'$(RESULTS)'"
	$(BIN)/python evaluate.py results="'$(RESULTS)'"

test: .venv/installed
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile -m "not slow"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

speed: .venv/installed
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/first_run.py

wheel-check: .venv/installed
	bash .ci/wheel

reference: .venv/installed
	$(BIN)/python benchmarks/reference.py $(RESULTS)/reference

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
