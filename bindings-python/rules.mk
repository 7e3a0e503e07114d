$(VENV)/ready: requirements-dev.txt
	@scripts/need python3 venv:python3-venv
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet -r $<
	touch $@

dist-python: dist-cli $(VENV)/ready
	install -D dist/dlock build/wheel-data/scripts/dlock
	rm -f dist/libdlock-*.whl
	$(VENV)/bin/maturin build --quiet --locked --release -m bindings-python/Cargo.toml -i $(PYTHON) -o dist

programs-python: dist-python
	$(PYTHON) -m pip install --quiet --no-deps --force-reinstall dist/libdlock-*.whl

lint-python: programs-python
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	cd build && $(PYTHON) -m mypy.stubtest --concise dlock._native
	$(PYTHON) -m bench.chart < docs/speed.md | cmp - docs/speed.svg

format-python: $(VENV)/ready
	$(VENV)/bin/ruff check --quiet --fix-only
	$(VENV)/bin/ruff format --quiet
	$(PYTHON) -m bench.chart < docs/speed.md > docs/speed.svg
