PYTHON ?= python3
VENV ?= .venv
PEERS ?= .peers

SHELL := bash
.SHELLFLAGS := -o pipefail -ec
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: install demo test test-lowest lint manual bench

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	bash docs/demo.sh demo

test: install
	pytest --numprocesses auto --maxprocesses 8

# The tests on the lowest version of each dependency that pyproject.toml allows.
test-lowest: install
	pip install --quiet uv
	uv venv --quiet --clear --python $(PYTHON) $(VENV)-lowest
	uv pip install --quiet --python $(VENV)-lowest --resolution lowest-direct --editable '.[test]'
	$(VENV)-lowest/bin/pytest --numprocesses auto --maxprocesses 8

lint: install
	ruff check .
	ruff format --check .
	mypy

manual: install
	python -m iristools.cli.manual .

# The peers live apart, and open-iris apart from them, since it pins an old NumPy.
$(PEERS)/installed: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)/common && $(PEERS)/common/bin/pip install --quiet --requirement $<
	$(PYTHON) -m venv $(PEERS)/open-iris && $(PEERS)/open-iris/bin/pip install --quiet open-iris==1.11.2
	touch $@

$(PEERS)/0.1.0: | install
	pip install --quiet --no-deps --target $@ git+file://$(CURDIR)@4363ce6

# docs/speed.md lists the OPTIONS.
bench: install $(PEERS)/installed $(PEERS)/0.1.0
	python benchmarks/run.py --release $(PEERS)/0.1.0 --peers $(PEERS)/common --open-iris $(PEERS)/open-iris $(OPTIONS)
