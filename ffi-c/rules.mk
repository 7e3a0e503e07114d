CBINDGEN_VERSION := 0.29.4
CBINDGEN := build/cbindgen-$(CBINDGEN_VERSION)/bin/cbindgen
C_SOURCES := $(wildcard conformance/*/c/*.[ch] ffi-c/tests/*/*.[ch])
C_WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror
C_FLAGS := -std=c23 -D_GNU_SOURCE -O2 -pthread $(C_WARNINGS)
C_PACKAGE = $$(PKG_CONFIG_PATH=dist/c/lib/pkgconfig pkg-config --cflags --libs dlock) \
	-Wl,-rpath,$(CURDIR)/dist/c/lib

.PHONY: jansson build/c/dlock.h

dist-c: toolchain
	cargo build --quiet --locked --release -p dlock-c
	rm -rf dist/c
	ffi-c/package/assemble.sh target/release dist/c

# Also installs what the tests in ffi-c/tests build and run with.
programs-c: dist-c jansson
	@scripts/need c++:g++ cmake:cmake valgrind:valgrind
	mkdir -p build/c
	$(CC) $(C_FLAGS) -o build/c/driver conformance/drivers/c/*.c $(C_PACKAGE) -ljansson -lm
	$(CC) $(C_FLAGS) -o build/c/bench conformance/bench/c/*.c $(C_PACKAGE)

lint-c: build/c/dlock.h jansson
	@scripts/need c++:g++ clang-format-22:clang-format-22 clang-tidy-22:clang-tidy-22 shellcheck:shellcheck
	diff -u ffi-c/include/dlock.h $< || { echo 'dlock.h is stale: run make format-c' >&2; exit 1; }
	$(CC) -std=c99 $(C_WARNINGS) -Wstrict-prototypes -fsyntax-only -x c $<
	$(CXX) -std=c++17 $(C_WARNINGS) -fsyntax-only -x c++ $<
	clang-format-22 --dry-run --Werror $(C_SOURCES)
	clang-tidy-22 --quiet --config-file=ffi-c/clang-tidy.yml $(filter %.c,$(C_SOURCES)) \
		-- $(C_FLAGS) -fno-caret-diagnostics -Iffi-c/include
	shellcheck ffi-c/package/*.sh ffi-c/tests/consumer/*.sh

format-c: build/c/dlock.h
	@scripts/need clang-format-22:clang-format-22
	cp $< ffi-c/include/dlock.h
	clang-format-22 -i $(C_SOURCES)

build/c/dlock.h: $(CBINDGEN)
	mkdir -p build/c
	$(CBINDGEN) --quiet --config ffi-c/cbindgen.toml --output $@ ffi-c/src/lib.rs

$(CBINDGEN): | toolchain
	cargo install --quiet --locked --debug --root $(@:/bin/cbindgen=) cbindgen@$(CBINDGEN_VERSION)

# scripts/need looks for programs, and this library has none, so pkg-config is asked first.
jansson: toolchain
	@scripts/need pkg-config:pkg-config
	@pkg-config --exists jansson || scripts/need jansson.h:libjansson-dev
