#!/bin/sh
# Everything that needs a GPU, with no download and no data. bench must be installed.
set -eu
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD/perf${PYTHONPATH:+:$PYTHONPATH}"
python -P -c 'from bench.hardware import Hardware; print(Hardware.probe("cuda"))'
pytest -q -m cuda
bench smoke --device cuda
for benchmark in training reward decoding; do
    python -P "perf/$benchmark.py" --device cuda --offline "$@"
done
