# Python 3.11 and 3.12 come first, since only they have COMET built in.
PYTHON ?= $(shell for p in python3.11 python3.12 python3; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$p && break; done)
BIN := .venv/bin
INSTALLED := .venv/installed
PY313 := $(CURDIR)/.venv/py313
# These tests lean most on transformers, numpy and Python itself.
QUICK_TESTS := tests/models tests/information tests/training \
	tests/sampling/test_translator.py tests/sampling/test_merged.py \
	tests/metrics/test_transformer_metrics.py tests/metrics/test_built_in_metricx.py \
	tests/metrics/test_string_metrics.py tests/outside_metrics/test_unbabel_comet.py \
	tests/cli/test_presets.py \
	tests/runner/cluster/test_private_ray.py::test_a_users_operators_give_the_same_bytes_on_ray

.PHONY: install demo test test-py313 lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo "ga-mt needs Python 3.11 or later: make PYTHON=/path/to/it"; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@# In parallel, unlike pip. Where Python may not write bytecode, each start would compile it all.
	$(BIN)/python -m compileall -qq -j0 -x '/tests?/' .venv/lib ga_mt || true
	touch $@

demo: $(INSTALLED)
	$(BIN)/ga-mt translate -s examples/demo/source.en -r examples/demo/reference.de -l en-de \
		--candidates examples/demo/systems/*.de --show-changes -o out/demo.de --overwrite
	$(BIN)/ga-mt report out/demo.de

# Two processes take the next group of tests in turn; tests/conftest.py makes the groups.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadgroup --durations=15

# Python 3.13 with transformers 5 and numpy 2. conda-forge has a small CPU build of its torch.
$(PY313)/installed: pyproject.toml constraints.txt
	test -x $(PY313)/bin/uv || micromamba create --quiet --yes --prefix $(PY313) \
		--channel conda-forge python=3.13 'pytorch=2.14.1=cpu*' uv
	$(PY313)/bin/uv pip install --quiet --python $(PY313)/bin/python \
		--constraints constraints.txt --requirements pyproject.toml --extra dev
	touch $@

test-py313: $(PY313)/installed
	OMP_NUM_THREADS=1 PYTHONPATH=$(CURDIR) PYTHONDONTWRITEBYTECODE= \
		$(PY313)/bin/python -m pytest -q -m 'not hub' --durations=15 $(QUICK_TESTS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry ga_mt
