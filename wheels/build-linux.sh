#!/usr/bin/env bash
# Builds this machine's wheel from the source distribution, and bundles OpenMP into it.
# `make wheel` runs this, with the development environment on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

python -m pip install --quiet auditwheel patchelf
rm -rf build/wheel wheels/*.whl
mkdir -p build
CSOM_OPENMP=1 python -m build --outdir build/wheel >build/wheel.log || {
    cat build/wheel.log
    exit 1
}
auditwheel repair --wheel-dir wheels build/wheel/*.whl
