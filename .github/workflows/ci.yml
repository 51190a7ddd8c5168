name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Smoke-run the lecture, which fetches Cora for the tests too
        run: |
          python3 -m venv .venv
          .venv/bin/pip install torch==2.13.0 -r requirements.txt
          .venv/bin/python cora_demo_stepwise.py --quick --dataset cora
      - run: bash .ci/run
  readme:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: The README's first command, as written
        run: python3 -m venv .venv && .venv/bin/pip install -r requirements.txt && .venv/bin/python cora_demo_stepwise.py
      - name: Real Cora, and nothing on standard error
        run: .venv/bin/python cora_demo_stepwise.py --quick --dataset cora 2> errors.txt; code=$?; cat errors.txt; test $code = 0 -a ! -s errors.txt
        shell: bash {0}
  smoke:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install -r requirements.txt
      - run: python cora_demo_stepwise.py --quick --all --dataset cora --json report.json
