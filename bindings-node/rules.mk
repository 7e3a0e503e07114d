NODE_TOOLS := bindings-node/node_modules/.bin
WASM := wasm32-unknown-unknown
NODE_BUILD := build/node
NODE_DEFINITIONS := $(CURDIR)/target/napi-definitions
NODE_TYPINGS := node bindings-node/scripts/typings.mjs $(NODE_DEFINITIONS)/dlock-node

.PHONY: addon-node wasm-node

bindings-node/node_modules/.package-lock.json: bindings-node/package-lock.json
	@scripts/need node npm
	cd bindings-node && npm ci --silent --no-audit --no-fund

addon-node: toolchain bindings-node/node_modules/.package-lock.json
	mkdir -p $(NODE_DEFINITIONS)
	NAPI_TYPE_DEF_TMP_FOLDER=$(NODE_DEFINITIONS) cargo build --quiet --locked --release -p dlock-node

# Inlining and the order of functions decide how well the module compresses.
wasm-node: wasm-target bindings-node/node_modules/.package-lock.json
	cargo build --quiet --locked --profile wasm --target $(WASM) -p dlock-node
	cargo run --quiet --locked -p dlock-bindgen target/$(WASM)/wasm/dlock_node.wasm $(NODE_BUILD)/bindgen
	$(NODE_TOOLS)/wasm-opt -Oz --one-caller-inline-max-function-size 0 --reorder-functions-by-name \
		--strip-debug $(NODE_BUILD)/bindgen/dlock_bg.wasm -o $(NODE_BUILD)/bindgen/dlock.wasm

dist-node: addon-node wasm-node
	rm -rf $(NODE_BUILD)/package dist/libdlock-*.tgz
	mkdir -p dist
	$(NODE_TOOLS)/tsc -p bindings-node
	node bindings-node/scripts/assemble.mjs $(NODE_BUILD)/package target/release/libdlock_node.so \
		$(NODE_BUILD)/bindgen "$$(cargo pkgid -p dlock-node | sed 's/.*[#@]//')"
	npm pack --silent ./$(NODE_BUILD)/package --pack-destination dist

# The programs find the packed package beside them, and the peers one folder further up.
programs-node: dist-node
	rm -rf $(NODE_BUILD)/node_modules
	mkdir -p $(NODE_BUILD)/node_modules/libdlock
	tar -xzf dist/libdlock-*.tgz -C $(NODE_BUILD)/node_modules/libdlock --strip-components 1
	ln -sfn ../bindings-node/node_modules build/node_modules
	cp conformance/drivers/node/driver.mjs conformance/bench/node/bench.mjs $(NODE_BUILD)

lint-node: addon-node
	@scripts/need shellcheck:shellcheck
	shellcheck bindings-node/tests/consumer/install.sh
	$(NODE_TYPINGS) | diff -u bindings-node/lib/addon.d.ts -
	$(NODE_TOOLS)/biome ci --error-on-warnings
	$(NODE_TOOLS)/tsc -p bindings-node --noEmit

format-node: addon-node
	$(NODE_TYPINGS) > bindings-node/lib/addon.d.ts
	$(NODE_TOOLS)/biome check --write
