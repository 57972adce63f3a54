PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint lock

demo: .venv/base
	$(BIN)/musiclink link examples/usage_log.csv examples/catalogue.csv -o links.csv

test: .venv/extras
	$(BIN)/python -m pytest

lint: .venv/extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Needs uv. The NVIDIA packages are left to torch, which pins them itself.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate --quiet \
		--output-file constraints.txt
	sed -i.bak -E '/^(nvidia-|cuda-|triton)/d' constraints.txt && rm constraints.txt.bak

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/extras: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[train,dev]'
	touch $@ .venv/base
