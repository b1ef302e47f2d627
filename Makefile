SHELL := bash
IN_WORKSPACE := source tools/env.sh &&

.PHONY: setup demo lint test pins clean

setup:
	@tools/setup.sh

demo:
	@tools/setup.sh --without-torch
	@$(IN_WORKSPACE) avp demo $(ARGS)

lint: setup
	@$(IN_WORKSPACE) set -x && python -m ruff check && python -m ruff format --check && python -m mypy && lint-imports
	@$(IN_WORKSPACE) set -x && tally lint docker/Dockerfile
	@$(IN_WORKSPACE) set -x && check-jsonschema --builtin-schema vendor.compose-spec docker/compose*.yaml

# Two workers: test/conftest.py gives one the real-time tests, and the other the rest at the lowest priority.
test: lint
	@tools/system_packages.sh browser
	@$(IN_WORKSPACE) python -m pytest -n 2 --dist loadgroup --max-worker-restart 0 $(ARGS)

# Moves tools/pins.txt to the newest versions that pyproject.toml allows.
pins:
	.venv/bin/python tools/update_pins.py

clean:
	rm -rf .venv build install log
