# Every target sets up what it needs. `make help` lists them.
PYTHON ?= python3
VENV ?= .venv
# cpu or gpu. The two exclude each other, so give each a VENV of its own.
RUNTIME ?= cpu
DEVICE ?= cpu
MODEL ?= lstm
CHECKPOINT ?= out/energy.safetensors out/waves.safetensors
export ROLLCAST_DATA ?= $(abspath $(firstword $(wildcard ../shared/data) data))
export ORT_DISABLE_TELEMETRY = 1

BIN = $(VENV)/bin
READY = $(VENV)/installed
ROLLCAST = $(BIN)/rollcast
PYTEST = $(BIN)/python -m pytest
INSTALL = -m pip install --quiet --disable-pip-version-check -c constraints.txt
PACKAGES = cli evaluate export fleet runtime tables train
SIMULATED = out/energy.csv out/waves.csv

.PHONY: help install demo export export-onnx export-torchscript test test-data test-hosts parity lint \
	bench bench-accuracy bench-wide bench-peers data clean
.DELETE_ON_ERROR:

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-20s %s\n", $$1, $$2 }' Makefile

install: $(READY) ## create .venv, with the rollcast command in .venv/bin

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python $(INSTALL) -e ".[$(RUNTIME),train,cluster,dev]"
	touch $@

# $(call show,NAME,TABLE)
define show
	$(ROLLCAST) verify out/$1.onnx --device $(DEVICE)
	$(ROLLCAST) forecast out/$1.onnx $2 --seed 0 -o out/$1-forecast.csv --plot out/$1.png
endef

demo: $(READY) ## train, export, verify, forecast and plot; DATA=file.csv [OPTIONS="--target load"] for your table
ifdef DATA
	$(ROLLCAST) train $(MODEL) "$$DATA" $(OPTIONS) --device $(DEVICE) -o out/demo.safetensors
	$(ROLLCAST) export out/demo.safetensors -o out/demo.onnx
	$(call show,demo,"$$DATA")
	@echo "Open out/demo.png"
else
	@$(MAKE) --no-print-directory out/energy.onnx out/waves.onnx
	$(call show,energy,out/energy.csv)
	$(ROLLCAST) backtest out/energy.onnx out/energy.csv --report out/energy.html
	$(call show,waves,out/waves.csv)
	@echo "Open out/energy.png, out/energy.html and out/waves.png. Both tables are simulated."
endif

$(SIMULATED): examples/simulate.py | $(READY)
	$(BIN)/python $< out

out/energy.safetensors: out/energy.csv
	$(ROLLCAST) train lstm $< --target Appliances --resample 1h --log --horizon 24 --until 2016-03-10 \
		--device $(DEVICE) -o $@ --plots out/energy-training

out/waves.safetensors: out/waves.csv
	$(ROLLCAST) train gpdm $< --series sequence --time frame --horizon 100 \
		--device $(DEVICE) -o $@ --plots out/waves-training

export: export-onnx export-torchscript ## write both formats beside CHECKPOINT=file.safetensors (default: the demo's)
export-onnx: $(CHECKPOINT:.safetensors=.onnx) ## write only the .onnx
export-torchscript: $(CHECKPOINT:.safetensors=.pt) ## write only the .pt

%.onnx: %.safetensors | $(READY)
	$(ROLLCAST) export $< -o $@

%.pt: %.safetensors | $(READY)
	$(ROLLCAST) export $< -o $@

test: $(READY) ## run the tests that need no data, network or other program
	$(PYTEST) -n 2 --dist loadfile

parity: $(READY) ## compare PyTorch, TorchScript and onnxruntime, and test the generator
	$(PYTEST) tests/export/test_parity.py tests/train/test_draws.py

test-data: $(READY) ## run the tests on the public data in ROLLCAST_DATA
	$(PYTEST) -n 2 -m real_data

test-hosts: $(READY) ## install other hosts (C, a browser, wheels) and test on them
	PATH="$(abspath $(BIN)):$$PATH" bash tests/hosts/setup.sh
	$(PYTEST) -m hosts

# mypy cannot follow an editable install's renamed folders, so it gets a tree of links.
lint: $(READY) ## run ruff on all code and mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typed/rollcast
	for name in $(PACKAGES); do ln -sfn ../../../$$name build/typed/rollcast/$$name; done
	for name in benchmarks examples; do ln -sfn ../../$$name build/typed/$$name; done
	cd build/typed && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml -p rollcast -p benchmarks -p examples

bench: $(READY) ## time forecasts beside their baselines; DEVICE=cuda works for each benchmark
	$(BIN)/python -m benchmarks.speed --device $(DEVICE)

bench-accuracy: $(READY) ## score both models on the public data
	$(BIN)/python -m benchmarks.accuracy --device $(DEVICE)
	$(BIN)/python -m benchmarks.motion --device $(DEVICE)

bench-wide: $(READY) ## time every job at small and large sizes
	$(BIN)/python -m benchmarks.wide --device $(DEVICE)

bench-peers: .venv-peers/installed ## measure GluonTS, Darts and GPyTorch beside rollcast
	.venv-peers/bin/python -m benchmarks.peers --device $(DEVICE)

.venv-peers/installed: pyproject.toml constraints.txt benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python $(INSTALL) -e ".[$(RUNTIME),train]" -r benchmarks/peers/requirements.txt
	touch $@

data: data/energydata_complete.csv.gz ## fetch the UCI Appliances table into data/

data/energydata_complete.csv.gz: | $(READY)
	$(BIN)/python -m benchmarks.fetch $@ $(if $(URL),--url "$$URL")

clean: ## remove the demo's output and build files
	rm -rf out build dist
