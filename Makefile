PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test smoke lint pytest gpu perf

demo: $(INSTALLED)
	$(BIN)/bench run --system asrg --dataset demo
	$(BIN)/bench table 3 --dataset demo

# The models are tiny, so two jobs of one thread each finish sooner than one job of two.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(MAKE) --no-print-directory -j 2 lint smoke pytest

pytest: $(INSTALLED)
	$(BIN)/pytest -q -n 2 --dist worksteal

smoke: $(INSTALLED)
	$(BIN)/bench smoke

# mypy cannot follow the mapping of three folders under `bench.`, so it reads a copy laid out as installed.
lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	rm -rf build/typed && mkdir -p build/typed
	cp -R bench build/typed && cp -R datasets metrics systems build/typed/bench
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p bench

gpu: $(INSTALLED)
	PATH="$(CURDIR)/$(BIN):$$PATH" perf/gpu.sh

perf: $(INSTALLED)
	$(BIN)/pip install -q -c constraints.txt -r perf/requirements.txt
	$(BIN)/python perf/training.py
	$(BIN)/python perf/reward.py
	$(BIN)/python perf/validation_loss.py
	$(BIN)/python perf/decoding.py
	$(BIN)/python perf/text_metrics.py
	$(BIN)/python perf/prepare_yelp.py
	$(BIN)/python perf/commands.py

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	touch $@
