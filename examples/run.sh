#!/usr/bin/env bash
# Sets up .venv and compares the learners with random labelling.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/setup plot
python examples/compare.py
