# Every target sets up what it needs: Python 3.11 or later is enough. `make kafka` also needs Java and Maven.
PYTHON ?= python3
PORT ?= 9092
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# With two workers on two cores, the threads of BLAS and OpenMP only wait for each other.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-quick lint warm kafka bench constraints

demo: $(VENV)/.product
	$(BIN)/tailrace demo

test: lint warm
	$(PYTEST) $(ARGS)

# tests/conftest.py says what is slow.
test-quick: lint
	$(PYTEST) tests -m 'not slow' $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Otherwise the first tests' nodes all compile the same kernels at once.
warm: $(VENV)/.development
	$(BIN)/tailrace warm --config deploy/warm.yaml

kafka:
	$(PYTHON) deploy/kafka/broker.py --port $(PORT) --data .cache/kafka-$(PORT)

bench: $(VENV)/.development .cache/peers/.installed
	$(if $(DATA),,$(error Name the folder of the data sets, as in: make bench DATA=../data))
	$(BIN)/python -m benchmarks.race $(DATA) .cache/peers/bin/python $(ARGS)

# Pins the versions that are installed now.
constraints: $(VENV)/.development
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tailrace needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Tailrace in $(VENV)"
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Tailrace and its development tools in $(VENV)"
	$(INSTALL) --editable '.[dev]' --editable examples/anomaly
	@touch $@

.cache/peers/.installed: benchmarks/race/peers.txt
	$(PYTHON) -m venv .cache/peers
	.cache/peers/bin/python -m pip install --quiet --requirement $<
	@touch $@
