PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-deps

.PHONY: demo test test-cluster lint benchmark

demo: .venv/installed
	$(BIN)/fuzzyseg demo

test: lint
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint --directory build/lint

# Needs root, and Debian's slurm-wlm and munge.
test-cluster: .venv/installed-dev .venv/slurm
	PYTHONPATH=$(CURDIR)/.venv/slurm tests/with-slurm.sh $(BIN)/pytest -m cluster tests/test_cluster.py

# DATA is a folder that holds the public sets; data/README.md has the layout.
DATA ?= data
benchmark: .venv/installed-dev
	$(BIN)/python benchmarks/speed.py $(DATA)

.venv/installed: requirements/run.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "fuzzyseg needs Python 3.14")'
	$(PYTHON) -m venv .venv
	$(INSTALL) -r requirements/run.txt
	$(INSTALL) --no-build-isolation --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/installed-dev: requirements/dev.txt .venv/installed
	$(INSTALL) -r requirements/dev.txt
	touch $@

# Kept apart, because with the plug-in installed every start of Snakemake calls Slurm.
.venv/slurm: requirements/slurm.txt .venv/installed
	$(INSTALL) --upgrade --target $@ -r requirements/slurm.txt
	touch $@
