#!/bin/sh
# Everything that needs a GPU, with no download and no data. bench must be installed.
set -eu
cd "$(dirname "$0")/.."
python -P -c 'from bench.hardware import Hardware; print(Hardware.probe("cuda"))'
pytest -q -m cuda
bench smoke --device cuda
PYTHONPATH="perf${PYTHONPATH:+:$PYTHONPATH}" python -P perf/asrg_training.py --device cuda
