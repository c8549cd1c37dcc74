PYTHON ?= python3
BIN := .venv/bin
ARTIFACT ?= build/paper
# This leaves its work in build/, so the test of the compiled wheel need not compile again.
COMPILE := $(BIN)/python setup.py --quiet build_ext --inplace
# The tests start many processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-all lint compile bench paper

setup: .venv/installed node_modules/installed

# pip would make the bytecode on one core. Some packages have files for a later Python, which fail.
.venv/packages: pyproject.toml constraints.txt setup.py
	$(PYTHON) -m venv .venv
	CHOPCHOP_COMPILED=0 $(BIN)/pip install --quiet --no-compile -c constraints.txt -e '.[dev]'
	$(BIN)/pip install --quiet --upgrade --target .venv/oldest lark==1.2.2
	$(BIN)/python -m compileall -qq -j 0 -x /tests/ .venv/lib || true
	touch $@

.venv/installed: .venv/packages
	$(COMPILE)
	touch $@

node_modules/installed: package-lock.json
	@if command -v npm > /dev/null; then npm ci --no-audit --no-fund && touch $@; \
	else echo "Node is not installed: the tests that need TypeScript's compiler will be skipped."; fi

demo: .venv/installed
	$(BIN)/python examples/demo.py

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -rs -n auto --maxprocesses 4 --dist worksteal
	CHOPCHOP_COMPILED=0 $(BIN)/pytest -q -n auto --maxprocesses 4 \
		tests/witness/test_budget.py tests/engine/test_engines.py

test-all: test
	scripts/test-all

# mypy and import-linter cannot follow package-dir, so they read the source as it is laid out when installed.
lint: .venv/packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed && cp -Rp chopchop pyproject.toml build/typed/
	cp -Rp pruners grammars experiments build/typed/chopchop/
	cd build/typed && ../../$(BIN)/mypy --strict --config-file ../../pyproject.toml \
		--cache-dir ../../.mypy_cache -p chopchop
	cd build/typed && ../../$(BIN)/lint-imports --no-cache --no-logo

# After an edit of the engine, its source runs until this is made.
compile: .venv/installed
	$(COMPILE)

bench: setup
	$(BIN)/python -m benchmarks $(ONLY)

paper: .venv/installed
	test -d $(ARTIFACT) || $(BIN)/chopchop experiments fetch $(ARTIFACT)
	$(BIN)/chopchop experiments report --artifact $(ARTIFACT) --out build/tables
