PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench bench-gpu benchmark

demo: .venv/ready
	$(BIN)/textsiege run

test: .venv/ready
	$(BIN)/pytest

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=tests/.ns $(BIN)/lint-imports

# docs/performance.md lists the settings, such as ARGS='-k training --benchmark-compare'.
BENCH := $(BIN)/pytest tests/benchmarks --benchmark-only --benchmark-autosave --benchmark-columns=min

bench benchmark: .venv/ready
	$(BENCH) -m 'not cuda' $(ARGS)

bench-gpu: .venv/ready
	$(BIN)/python -c 'import torch; print(torch.cuda.get_device_name())'
	$(BENCH) -m cuda $(ARGS)

.venv/ready: pyproject.toml constraints.txt
	@echo 'Installing into .venv, which takes a few minutes the first time.'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	PYTHONWARNINGS='ignore:Editable installation' $(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
