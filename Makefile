PYTHON ?= $(shell for p in python3 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 13))' 2>/dev/null \
	&& echo $$p && break; done)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test test-runner test-rest lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo "ga-mt needs Python 3.11 or 3.12: make PYTHON=/path/to/it"; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@# In parallel, unlike pip. Where Python may not write bytecode, each start would compile it all.
	$(BIN)/python -m compileall -qq -j0 -x '/tests?/' .venv/lib ga_mt || true
	touch $@

demo: $(INSTALLED)
	$(BIN)/ga-mt translate -s examples/demo/source.en -r examples/demo/reference.de -l en-de \
		--candidates examples/demo/systems/*.de --show-changes -o out/demo.de --overwrite
	$(BIN)/ga-mt report out/demo.de

# Two halves of about equal length, side by side. All that start Ray are in the first.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(MAKE) -j2 test-runner test-rest

test-runner: $(INSTALLED)
	$(BIN)/pytest -q tests/runner

test-rest: $(INSTALLED)
	$(BIN)/pytest -q --ignore tests/runner

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry ga_mt
