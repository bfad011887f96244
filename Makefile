PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-model soak lint bench

run: .venv/.local
	@$(BIN)/python -m bot.cli.first_try

test: .venv/.dev
	$(BIN)/python -m pytest -n 4

test-model: .venv/.dev .venv/.local .venv/.ocr
	$(BIN)/python -m pytest -m local_model -rs

soak: .venv/.dev
	$(BIN)/python -m pytest -m soak -s

lint: .venv/.dev .venv/.local
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m tests.rig.race "deskhand=$(CURDIR)/$(BIN)/deskhand"
	$(BIN)/python -m bench.features
	$(BIN)/python -m bench.desk
	$(BIN)/python -m bench.many_tools
	$(BIN)/python -m bench.model
	$(BIN)/python -m bench.directory
	$(BIN)/python -m bench.channels
	$(BIN)/python -m bench.scale
	$(BIN)/python -m bench.clicks

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra of pyproject.toml.
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e ".[$*]"
	@touch $@
