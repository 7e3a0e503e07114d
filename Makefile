# Each target installs what it needs: Python tools under build/, system packages by scripts/need.

VENV := $(CURDIR)/build/venv
PYTHON := $(VENV)/bin/python
REDIS := redis-server:redis-server setpriv:util-linux
export PYTHONPATH := $(CURDIR)/conformance

.NOTPARALLEL:
.PHONY: demo test lint format test-rust test-python soak dist bench clean wheel drivers toolchain

demo: wheel
	@scripts/need $(REDIS)
	$(PYTHON) examples/tickets.py

test: lint test-rust test-python

lint: wheel
	@scripts/need rustup luacheck:lua-check shellcheck:shellcheck
	rustup --quiet component add clippy rustfmt
	rustup --quiet target add wasm32-unknown-unknown
	cargo fmt --check
	cargo clippy --quiet --locked --workspace --all-targets -- -D warnings
	cargo clippy --quiet --locked -p dlock-core --target wasm32-unknown-unknown \
		--no-default-features --features memory -- -D warnings
	luacheck --quiet core/src
	shellcheck .ci/run scripts/need
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	cd build && $(PYTHON) -m mypy.stubtest --concise dlock._native

format: $(VENV)/ready
	cargo fmt
	$(VENV)/bin/ruff check --quiet --fix-only
	$(VENV)/bin/ruff format --quiet

test-rust: toolchain
	@scripts/need $(REDIS)
	cargo test --quiet --locked -p dlock-core

test-python: wheel drivers
	@scripts/need $(REDIS) faketime:faketime
	$(VENV)/bin/pytest -q -n 4 $(ARGS)

soak: toolchain
	@scripts/need $(REDIS)
	DLOCK_SEEDS=50000 PROPTEST_CASES=20000 cargo test --release --locked -p dlock-core

dist: wheel

bench: wheel drivers
	@scripts/need $(REDIS)
	$(PYTHON) -m bench $(ARGS)

clean:
	rm -rf build dist target

# Everything in Python is tested through the installed wheel.
wheel: toolchain $(VENV)/ready
	rm -f dist/libdlock-*.whl
	$(VENV)/bin/maturin build --quiet --locked --release -m bindings-python/Cargo.toml -i $(PYTHON) -o dist
	$(PYTHON) -m pip install --quiet --no-deps --force-reinstall dist/libdlock-*.whl

drivers: toolchain
	cargo build --quiet --locked --release -p dlock-conformance

toolchain:
	@scripts/need cargo cc:build-essential

$(VENV)/ready: requirements-dev.txt
	@scripts/need python3 venv:python3-venv
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet -r $<
	touch $@
