# Each target sets up what it needs in .venv. `make train ARGS="--config.model.dropout=0.5"`
PYTHON ?= python3
VENV ?= .venv
CONFIG ?= baseline
BIN := $(VENV)/bin

.PHONY: train test test-slow lint lessons

train: $(VENV)/installed-offline
	$(BIN)/python -m imdb_jax.main --config $(CONFIG) $(ARGS)

test: $(VENV)/installed-test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile $(ARGS)

test-slow: $(VENV)/installed-test $(VENV)/installed-offline
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 -m slow $(ARGS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lessons: $(VENV)/installed-lessons
	$(BIN)/python docs/lessons/refresh.py $(ARGS)

.PRECIOUS: $(VENV)/installed-%
$(VENV)/installed-%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
