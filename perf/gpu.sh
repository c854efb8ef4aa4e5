#!/bin/sh
# Everything that needs a GPU, with no download. It uses real texts if BENCH_DATA is set.
# bench must be installed.
set -eu
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD/perf${PYTHONPATH:+:$PYTHONPATH}"
python -P -c 'from bench.hardware import Hardware; print(Hardware.probe("cuda"))'
pytest -q -m cuda
bench smoke --device cuda
[ -n "${BENCH_DATA:-}" ] && data= || data=--demo-data
for benchmark in training reward decoding; do
    python -P "perf/$benchmark.py" --device cuda --random-weights $data "$@"
done
