PYTHON ?= python3
BIN := .venv/bin
SOURCE := zolva zolva_base zolva_site agents_app audit_app evals_app feedback_app guardrails_app
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# A lock names every package, so pip resolves nothing. Left to resolve, an older pip takes `coverage[toml]` for
# another package than the locked `coverage`, and fails once a newer version is published.
INSTALL_LOCKED := $(INSTALL) --require-hashes --no-deps

.PHONY: demo test test-browser test-replicas test-model test-package coverage gates docs bench check install install-dev lock

demo: install ## Start the mock bank. Pass options as ARGS="--port 9000"
	$(BIN)/zolva demo $(ARGS)

test: install-dev ## Every test that needs no browser, PostgreSQL, Redis or download
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

test-browser: install-dev ## The console in Chromium, found on PATH or named by ZOLVA_CHROMIUM
	$(BIN)/pytest -m browser $(ARGS)

test-replicas: install-dev ## Several servers on a throw-away PostgreSQL, PgBouncer and Redis, which must be installed
	$(BIN)/pytest -m replicas $(ARGS)

test-model: install-dev ## Search with a real embedding model. Tests reach no network, so this downloads it first (90 MB)
	$(BIN)/python -m tests.support.real_model
	$(BIN)/pytest -m model $(ARGS)

test-package: install-dev ## Install a wheel and from git, and run each one's demo
	$(BIN)/python .ci/package.py

coverage: install-dev ## The tests, held to 90% of lines and branches in the engines and 85% overall
	@rm -rf .coverage-reports
	$(MAKE) test ARGS="-p tests.support.coverage $(ARGS)"
	$(BIN)/python .ci/coverage_thresholds.py .coverage-reports/*.json

gates: install ## The mock bank's own tests and test customers
	$(BIN)/zolva eval --agents examples/mockbank --gate --out eval-results/evals.json
	$(BIN)/zolva synthetics examples/mockbank --gate --out eval-results/synthetics.json

docs: install-dev ## Build the manual into site/
	$(BIN)/mkdocs build --strict

bench: install-dev ## The same turn on Zolva and on three peers. Takes about ten minutes
	$(BIN)/python -m benchmarks.compare $(ARGS)

check: install-dev ## Style, types, layers, security lint and missing migrations
	$(BIN)/python -m pip check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/bandit --quiet --configfile pyproject.toml --recursive $(SOURCE) examples
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

install: .venv/.installed
install-dev: .venv/.installed-dev

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Zolva needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: requirements/run.txt pyproject.toml | $(BIN)/python
	$(INSTALL_LOCKED) -r requirements/run.txt
	$(INSTALL) --no-deps --no-build-isolation --editable .
	@touch $@

.venv/.installed-dev: requirements/dev.txt .venv/.installed
	$(INSTALL_LOCKED) -r requirements/dev.txt
	@touch $@

LOCK := uv pip compile --quiet --generate-hashes --universal --python-version 3.11 --custom-compile-command "make lock"
lock: ## Rewrite the hash-locked requirements from pyproject.toml (needs uv)
	$(LOCK) pyproject.toml --extra dev --extra local -o requirements/dev.txt
	$(LOCK) pyproject.toml requirements/build.in --constraint requirements/dev.txt -o requirements/run.txt
	$(LOCK) pyproject.toml requirements/build.in --extra local --constraint requirements/dev.txt -o requirements/local.txt
