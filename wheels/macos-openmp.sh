#!/usr/bin/env bash
# Puts LLVM's OpenMP under /tmp/openmp. Homebrew's own copy runs only on the macOS that built it,
# so this takes conda-forge's, which also runs on older ones.
set -euo pipefail
command -v micromamba >/dev/null || brew install micromamba
micromamba create --yes --prefix /tmp/openmp --override-channels --channel conda-forge \
    'llvm-openmp=19'
