# Each target installs what it needs: tools under build/, system packages by scripts/need.
# Each language adds dist-, programs-, lint- and format- targets in its own rules.mk.

LANGUAGES := python c node jvm
VENV := $(CURDIR)/build/venv
PYTHON := $(VENV)/bin/python
REDIS := redis-server:redis-server setpriv:util-linux
export PYTHONPATH := $(CURDIR)/conformance
# Or cargo looks for the job server of a parallel make, and warns that it is closed.
export CARGO_MAKEFLAGS :=

# Tests and lints use the release profile, so that the dependencies are built once.
UNOPTIMIZED := $(addprefix --config profile.release.package.dlock-core.,opt-level=0 overflow-checks=true)

.PHONY: demo test lint format test-rust test-suite test-campaign soak comparison bench
.PHONY: dist programs clean toolchain wasm-target dist-cli
.PHONY: $(foreach step,dist programs lint format,$(addprefix $(step)-,rust $(LANGUAGES)))

demo: programs-python
	$(PYTHON) examples/tickets.py

# Much of the building is on one thread, or waits for downloads. The tests must run one by one.
test:
	$(MAKE) --jobs=3 --output-sync --no-print-directory lint programs servers peers
	$(MAKE) --jobs=1 --old-file=programs --no-print-directory test-rust test-suite test-campaign

lint: lint-rust $(LANGUAGES:%=lint-%)

format: format-rust $(LANGUAGES:%=format-%)

dist: dist-cli $(LANGUAGES:%=dist-%)

# The drivers and benchmark workers, each built against the package in dist/.
programs: programs-rust $(LANGUAGES:%=programs-%)

test-rust: toolchain
	@scripts/need $(REDIS)
	cargo test --quiet --locked --release -p dlock-core $(UNOPTIMIZED)

# The conformance scenarios, and each binding's own tests. Status 5 means that ARGS chose none.
test-suite: programs servers peers
	$(VENV)/bin/pytest -q -n 2 -m hog $(ARGS) || [ $$? = 5 ]
	$(VENV)/bin/pytest -q -n 8 --maxschedchunk=4 -m 'not hog' $(ARGS)

test-campaign: programs servers peers
	$(PYTHON) -m campaign --seconds 6

SEED := 1

soak: programs servers peers newer-servers
	$(PYTHON) -m soak --seed $(SEED)

comparison: programs servers peers
	$(PYTHON) -m campaign.comparison --seed $(SEED)

bench: programs servers peers
	$(PYTHON) -m bench $(ARGS)

clean:
	rm -rf build dist target

toolchain:
	@scripts/need cargo cc:build-essential

wasm-target: toolchain
	@scripts/need rustup
	rustup --quiet target add $(WASM)

dist-cli: toolchain
	cargo build --quiet --locked --release -p dlock-cli
	install -D --strip target/release/dlock dist/dlock

programs-rust: toolchain
	cargo build --quiet --locked --release -p dlock-conformance

lint-rust: wasm-target
	@scripts/need luacheck:lua-check shellcheck:shellcheck
	rustup --quiet component add clippy rustfmt
	cargo fmt --check
	cargo clippy --quiet --locked --release --workspace --all-targets -- -D warnings
	cargo clippy --quiet --locked -p dlock-node --target $(WASM) -- -D warnings
	luacheck --quiet core/src
	shellcheck .ci/run scripts/need bindings-python/tests/consumer/install.sh

format-rust:
	cargo fmt

include bindings-python/rules.mk ffi-c/rules.mk bindings-node/rules.mk bindings-jvm/rules.mk
include conformance/rules.mk
