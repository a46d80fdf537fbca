#!/usr/bin/env bash
# Sets up .venv and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/setup test
OMP_NUM_THREADS=1 pytest --quiet --numprocesses auto --maxprocesses 4 "$@"
