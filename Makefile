# ONNX Runtime has no build for a later Python yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo set-up test lint model lock

demo: .venv/base
	$(BIN)/musiclink link examples/usage_log.csv examples/catalogue.csv -o links.csv

set-up: .venv/extras
	$(BIN)/python scripts/set_up.py

# Two workers, whose torch and LightGBM threads would otherwise spin while waiting for a core.
test: set-up
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# models/README.md says what DATA holds. Run it again to resume.
model: .venv/extras
	$(BIN)/python scripts/train_shipped_model.py "$(or $(DATA),$(error Name the data folder: make model DATA=...))" $(OPTIONS)

# Needs uv. The NVIDIA packages are left to torch, which pins them itself.
lock:
	uv pip compile pyproject.toml --all-extras --universal --upgrade --no-header --no-annotate --quiet \
		--output-file constraints.txt
	sed -i.bak -E '/^(nvidia-|cuda-|triton)/d' constraints.txt && rm constraints.txt.bak

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

# uv installs the extras in a fraction of pip's time.
.venv/extras: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/base
