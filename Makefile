PYTHON ?= python3
BIN = .venv/bin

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
	$(BIN)/python benchmarks/run.py $(PARTS) $(if $(YARDSTICKS),--yardsticks $(YARDSTICKS)) $(if $(MAZE),--maze $(MAZE))

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/pip install -q -e ".[dev,gym,dask,cuda]"
	touch $@
