PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/ready
	$(BIN)/textsiege run

test: .venv/ready
	$(BIN)/pytest

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=tests/.ns $(BIN)/lint-imports

benchmark: .venv/ready
	$(BIN)/pytest tests/benchmarks --benchmark-only

.venv/ready: pyproject.toml constraints.txt
	@echo 'Installing into .venv, which takes a few minutes the first time.'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	PYTHONWARNINGS='ignore:Editable installation' $(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
