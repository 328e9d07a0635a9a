PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
DEMO := compare MountainCar-v0 --methods scout dqn dqn+count --seeds 10 --steps 7500 --out runs/demo

.PHONY: install demo test lint bench check-install

install: .venv/extras

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) .
	touch $@

.venv/extras: .venv/installed
	$(PIP_INSTALL) '.[box2d,mujoco,onnx,ray,sb3,tensorboard,video,dev]'
	touch $@

demo: .venv/installed
	$(BIN)/outrider $(DEMO)

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

bench: install
	$(BIN)/python benchmarks/run.py

check-install:
	.ci/check-install '$(PYTHON)' '$(SOURCE)' $(DEMO)
