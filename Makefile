PYTHON ?= python3
BIN := .venv/bin
DEMO := compare MountainCar-v0 --methods scout dqn dqn+count --seeds 10 --steps 7500 --out runs/demo

.PHONY: install demo test lint bench check-install

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[box2d,mujoco,onnx,ray,sb3,tensorboard,video,dev]'
	touch $@

demo: install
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
