PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.tools/redis/bin:$(CURDIR)/.tools/ntfy/bin

.PHONY: run demo test lint faults agents bench servers generate lock redis ntfy

run: .venv/.run  ## Set up, and start everything
	@sh deploy/get-redis.sh --unless-named
	@exec $(BIN)/wakeline up

demo: .venv/.run  ## Set up, and tell a short story
	@$(BIN)/wakeline demo

test: lint redis ntfy  ## Set up, and run every check
	$(BIN)/pytest -q -rs -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

faults: .venv/.dev redis  ## The long fault run
	$(BIN)/python -m tests.faults.chaos --messages 1000000 --faults 500

agents: export PATH := $(CURDIR)/.tools/agents/node_modules/.bin:$(CURDIR)/.tools/node/bin:$(PATH)
agents: .venv/.dev redis  ## The real coding agents, against a scripted model
	sh tests/agents/install.sh
	$(BIN)/python -m tests.agents $(ONLY)

bench: .venv/.dev redis ntfy  ## Every benchmark, beside its peers
	$(BIN)/python -m tests.benchmarks $(ONLY)

servers: .venv/.dev  ## The suite on the newest Redis and Valkey
	for server in redis valkey; do \
	  test -d .tools/newest-$$server || micromamba create -q -y -p $(CURDIR)/.tools/newest-$$server -c conda-forge $$server-server; \
	  TEST_REDIS_SERVER=$(CURDIR)/.tools/newest-$$server/bin/$$server-server $(BIN)/pytest -q -n 2 || exit 1; \
	done

generate: .venv/.dev  ## Rewrite the JSON Schemas and the state diagram
	$(BIN)/python contracts/generate.py

lock: $(BIN)/uv  ## Rewrite the lock files from pyproject.toml
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --generate-hashes --no-header -o requirements.lock pyproject.toml
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --generate-hashes --no-header -o requirements-dev.lock pyproject.toml --group dev -c requirements.lock

redis:
	@sh deploy/get-redis.sh

ntfy:
	@sh tests/channels/get-ntfy.sh

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Wakeline needs Python 3.11 or newer; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --disable-pip-version-check uv

.venv/.run: LOCK = requirements.lock
.venv/.dev: LOCK = requirements-dev.lock
.venv/.run .venv/.dev: pyproject.toml requirements.lock requirements-dev.lock | $(BIN)/uv
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -r $(LOCK)
	$(BIN)/uv pip install -q --python $(BIN)/python --no-deps -e .
	@touch $@
