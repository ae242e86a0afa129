name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  other-builds:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { build: clang, packages: clang libomp-dev }
          - { build: no-openmp }
          - { build: portable }
          - { build: aarch64, packages: qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross }
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update
      - run: apt-get install -y make g++ chromium python3-dev python3-venv ${{ matrix.packages }}
      - run: make test-${{ matrix.build }}

  pythons:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make test

  free-threaded:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.14t
            3.13
      - run: make test-free-threaded
