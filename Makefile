PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: app demo test lint bench simulations wheel-check

demo: $(READY)
	$(BIN)/surveyfa run examples/personality/study.toml
	$(BIN)/surveyfa run examples/positioning/study.toml
	$(BIN)/surveyfa run examples/positioning/study.ja.toml

app: $(READY)
	$(BIN)/surveyfa app

test: $(READY)
	$(BIN)/python -m pytest -q

lint: $(VENV)/.linters
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/confirmation.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/app.py

simulations: $(READY)
	$(BIN)/python benchmarks/questionnaire_simulations.py
	$(BIN)/python benchmarks/default_test_simulations.py
	$(BIN)/python benchmarks/positioning_simulations.py
	$(BIN)/python benchmarks/conclusion_simulations.py
	$(BIN)/python benchmarks/scale_simulations.py
	$(BIN)/python benchmarks/confirmation_simulations.py
	$(BIN)/python benchmarks/market_simulations.py
	$(BIN)/python benchmarks/tracker_simulations.py

wheel-check: $(READY)
	$(BIN)/python tools/check_wheel.py

$(READY): pyproject.toml
	sh tools/system_packages.sh
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e ".[test]"
	touch $@

$(VENV)/.linters: $(READY)
	$(BIN)/python -m pip install -q -e ".[lint]"
	touch $@
