#!/usr/bin/env bash
# Sets up .venv and builds the manual in docs/_build. A warning is an error.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/setup docs
rm -rf docs/_build docs/reference
sphinx-build --quiet --fail-on-warning docs docs/_build
echo "Open docs/_build/index.html"
