PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

.DEFAULT_GOAL := help
.PHONY: help install run test test-all lint ui tables figures reproduce bench

help: ## List these targets; ARGS="key=value ..." passes settings on
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-10s %s\n", $$1, $$2 }' Makefile

install: $(READY) ## Build .venv; every other target does this for itself

run: $(READY) ## Tune three backbones on Cora with and without DropEdge, and print the verdicts
	@$(BIN)/dropedge-lab sweep quickstart $(ARGS)

test: $(READY) ## Run the tests, less the slow ones
	$(PYTEST) -m "not slow" $(ARGS)

test-all: $(READY) ## Run all tests, with servers and kills
	$(PYTEST) $(ARGS)

lint: $(READY) ## Check style, types and the import order
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

ui: $(READY) ## Open MLflow's dashboard on this machine
	@$(BIN)/dropedge-lab ui $(ARGS)

tables: $(READY) ## Write the latest experiment's tables to tables/
	@for table in depth best params; do \
		$(BIN)/dropedge-lab report table=$$table format=markdown output=tables/ $(ARGS) || exit; \
	done

figures: $(READY) ## Draw the figures of Huang et al. in figures/, training what they need
	@$(BIN)/dropedge-lab figure all $(ARGS)

reproduce: $(READY) ## Redo every table of the results page; it says first how long that takes
	@$(BIN)/dropedge-lab reproduce $(ARGS)

bench: $(READY) ## Time an epoch against PyTorch Geometric and, if given, DGL
	$(BIN)/python -m benchmarks.epoch $(ARGS)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or \
		sys.exit("Python 3.11 to 3.13 is needed; name one, as in: make run PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
