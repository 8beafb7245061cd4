PYTHON ?= python3
BIN = .venv/bin
SYSTEM := $(shell uname -s)
# numba-cuda has wheels for Linux and Windows only; its tests skip without it.
EXTRAS = dev,gym,dask$(if $(filter Linux,$(SYSTEM)),$(comma)cuda)
comma = ,

.PHONY: run test slow lint bench

run: .venv/.base
	$(BIN)/manyways run mcc

test: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

slow: .venv/.dev
	$(BIN)/pytest -m slow -s

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.base
	$(BIN)/pip install -q -e ".[bench,gym]"
	$(BIN)/python benchmarks/run.py $(PARTS) $(if $(YARDSTICKS),--yardsticks $(YARDSTICKS))

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/pip install -q -e ".[$(EXTRAS)]"
	touch $@
