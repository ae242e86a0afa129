"""Runs the tests whose own dependencies have wheels everywhere that csom has."""

import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent / "tests"
CORE = ["search", "distance", "rules", "latency", "learner", "native_format", "capi", "under_load"]

if __name__ == "__main__":
    sys.exit(pytest.main([*(str(TESTS / f"test_{name}.py") for name in CORE), *sys.argv[1:]]))
