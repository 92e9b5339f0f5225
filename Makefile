PYTHON ?= python3
BIN := .venv/bin
UV := $(PYTHON) bootstrap.py

.PHONY: run test lint voice local postgres pins

run: .venv/installed
	$(BIN)/vbench $(if $(PORT),--port $(PORT))

# uv compiles nothing, so Python must keep what it compiles. The tests fill every core themselves.
test: .venv/testers .venv/kaggle
	env -u PYTHONDONTWRITEBYTECODE OPENBLAS_NUM_THREADS=1 \
		$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal --durations 15

lint: .venv/linters
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Adds the voice extra, and what its test needs.
voice: .venv/installed
	$(UV) pip install -r requirements.txt -r requirements-voice.txt

# Adds the local extra.
local: .venv/installed
	$(UV) pip install -r requirements.txt -r requirements-local.txt

# Adds the postgres extra.
postgres: .venv/installed
	$(UV) pip install -r requirements.txt -r requirements-postgres.txt

# Rewrites the pins from pyproject.toml.
pins:
	$(UV) pip compile --universal --python-version 3.11 --no-header --no-annotate --quiet \
		pyproject.toml --group test -o requirements.txt
	$(UV) pip compile --universal --python-version 3.11 --no-header --no-annotate --quiet \
		--group lint -c requirements.txt -o requirements-lint.txt
	$(UV) pip compile --universal --python-version 3.11 --no-header --no-annotate --quiet \
		pyproject.toml --extra voice --group voice-test -c requirements.txt \
		| grep -vxFf requirements.txt > requirements-voice.txt
	$(UV) pip compile --universal --python-version 3.11 --no-header --no-annotate --quiet \
		pyproject.toml --extra local -c requirements.txt \
		| grep -vxFf requirements.txt > requirements-local.txt
	$(UV) pip compile --universal --python-version 3.11 --no-header --no-annotate --quiet \
		pyproject.toml --extra postgres -c requirements.txt \
		| grep -vxFf requirements.txt > requirements-postgres.txt
	grep -v '^protobuf==' requirements.txt \
		| $(UV) pip compile --universal --python-version 3.11 --no-header --no-annotate --quiet \
			--group kaggle-test -c - --excludes tests/tools/unused-by-kaggle.txt \
		| grep -vxFf requirements.txt > requirements-kaggle.txt

# Only what running needs, at the pinned versions.
.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) bootstrap.py
	@touch $@

.venv/testers: .venv/installed
	$(UV) pip install -r requirements.txt
	@touch $@

# kaggle-benchmarks needs an older protobuf, so it lies apart, with what it needs beyond our pins.
.venv/kaggle: requirements-kaggle.txt | .venv/installed
	rm -rf $@
	$(UV) pip install --quiet --no-deps --target $@ -r $<

.venv/linters: .venv/testers requirements-lint.txt
	$(UV) pip install --quiet -r requirements-lint.txt
	@touch $@
