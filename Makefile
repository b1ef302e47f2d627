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

test: lint
	@tools/system_packages.sh browser
	@$(IN_WORKSPACE) python -m pytest $(ARGS)

# Moves tools/pins.txt to the newest versions that pyproject.toml allows.
pins:
	.venv/bin/python tools/update_pins.py

clean:
	rm -rf .venv build install log
