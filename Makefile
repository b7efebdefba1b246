PYTHON ?= python3
BIN := .venv/bin

.PHONY: build demo test lint bench clean

build: .venv/compiled

demo: build
	$(BIN)/python examples/demo.py

test: build .venv/with-test
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/with-lint .venv/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint bolt
	$(BIN)/mypy

bench: build .venv/with-bench
	$(BIN)/python -m bench $(ARGS)

clean:
	rm -rf .venv build dist *.egg-info
	find bolt -name '*.so' -delete

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	touch $@

.venv/with-build: pyproject.toml .venv/created
	$(BIN)/pip install --quiet --group build --editable '.[opentelemetry,prometheus,protobuf,snappy,zookeeper]'
	touch $@ .venv/compiled

# The install above has compiled everything. From then on, this compiles what changes.
.venv/compiled: setup.py $(shell find bolt -name '*.pyx' -o -name '*.pxd') | .venv/with-build
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

.venv/with-%: .venv/with-build
	$(BIN)/pip install --quiet --group $*
	touch $@
