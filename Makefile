PYTHON_VERSION := $(shell cat .python-version)
DATA ?= ../shared/data
BIN := .venv/bin
# As pip does for a wheel. Where Python may not write bytecode itself, every command would start slowly.
COMPILE := $(BIN)/python -m compileall -q oqa etl kbs paraphrase rewrite

.PHONY: setup demo test lint types model parser eval bench constraints

setup: .venv/installed-dev

# The stamp names the version, so an environment made with another interpreter is replaced.
VENV_STAMP := .venv/python-$(PYTHON_VERSION)
$(VENV_STAMP):
	@python=$$(sh tools/find-python $(PYTHON_VERSION) $(PYTHON)) && "$$python" -m venv --clear .venv
	@touch $@

# Each goal installs only the extras that it needs, and only adds to the environment.
.venv/installed-core: EXTRAS :=
.venv/installed-dev: EXTRAS := [dev,serve,mcp,dask]
.venv/installed-bench: EXTRAS := [bench,serve]
.venv/installed-training: EXTRAS := [dev,training]
.venv/installed-core .venv/installed-dev .venv/installed-bench .venv/installed-training: constraints.txt $(VENV_STAMP)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.$(EXTRAS)'
	$(COMPILE)
	@touch $@

demo: .venv/installed-core
	@$(BIN)/python docs/demo.py

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo

types:
	$(BIN)/mypy

test: .venv/installed-dev
	$(MAKE) --no-print-directory -j2 lint types
	$(BIN)/pytest -q -n auto --dist loadfile

# The parser's ranker learns from the grounded search, so that is rebuilt first.
model: .venv/installed-training
	$(BIN)/python -m training.build --data $(DATA) $(ARGS)
	$(MAKE) --no-print-directory parser ARGS=

parser: .venv/installed-training
	$(BIN)/python -m training.parser.build --data $(DATA) $(ARGS)

eval: .venv/installed-bench
	$(BIN)/python -m eval.accuracy --data $(DATA) $(ARGS)

bench: .venv/installed-bench
	$(COMPILE)
	$(BIN)/python eval/bench.py --data $(DATA) $(ARGS)

# Pins what is installed now.
constraints:
	$(BIN)/python -m pip list --format freeze --exclude oqa --exclude pip --exclude setuptools --exclude en_core_web_sm > constraints.txt
	@touch -c .venv/installed-core .venv/installed-dev .venv/installed-bench
