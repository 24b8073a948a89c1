PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
WITH_TOOLS := .venv/installed-dev

.PHONY: demo serve test lint benchmark

demo: $(INSTALLED)
	$(BIN)/usagecheck analyse examples/shop.csv.gz --goal Confirmation --study shop/study

serve: $(INSTALLED)
	mkdir -p shop
	cd shop && ../$(BIN)/usagecheck serve ../examples/shop.csv.gz

test: $(WITH_TOOLS)
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(WITH_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(WITH_TOOLS)
	$(BIN)/python -m benchmarks

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

$(WITH_TOOLS): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $(INSTALLED) $@
