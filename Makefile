PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet
PIP := $(INSTALL) --constraint constraints.txt

.PHONY: demo test lint peers

demo: .venv/installed
	$(BIN)/acbench run quick

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal
	KERAS_BACKEND=jax $(BIN)/pytest -q -n 2 --dist worksteal -m backend

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# torch goes first, so that the peers take this version. SBX needs an older JAX, until `make test` brings ours back.
peers: .venv/installed
	$(PIP) torch==2.13.0
	grep -v '^jax' constraints.txt > .venv/peer-constraints.txt
	$(INSTALL) --constraint .venv/peer-constraints.txt --editable '.[peers]'
	rm -f .venv/installed-dev

.venv/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev,jax,ray]'
	touch $@
