name: Newest releases
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  unbounded:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.x"
      - name: Install the requirements without their bounds
        run: python -m pip install --upgrade $(sed 's/[<>=].*//' requirements.txt) scikit-learn
      - name: The whole lecture, with nothing on standard error
        run: python cora_demo_stepwise.py --all --dataset cora 2> errors.txt; code=$?; cat errors.txt; test $code = 0 -a ! -s errors.txt
        shell: bash {0}
      - name: A model of one's own, made of PyG's layers
        run: |
          python - <<'END'
          import cora_demo_stepwise as demo
          from torch_geometric.nn import GAT
          models = {"GAT": lambda features, classes: GAT(features, 16, 2, classes)}
          demo.run_lecture("cora", "labels", models=models, quick=True)
          END
      - name: Each companion, with nothing on standard error
        run: |
          for name in aggregation bayesian_gcn expressivity homophily max_clique; do
            python -m "companions.$name" --quick 2> errors.txt || { cat errors.txt; exit 1; }
            cat errors.txt
            test ! -s errors.txt
          done
      # Only a failure notifies anyone, so good news fails the job too.
      - name: Say so if the bounds can be raised
        run: |
          if python -m pip install --dry-run --no-index -r requirements.txt; then
            echo "The newest releases are within the bounds."
          elif python -c "import torch_geometric"; then
            echo "::error::The bounds in requirements.txt can be raised: the newest releases work."
            exit 1
          else
            echo "The bounds stay: PyG does not import by itself under the newest torch."
          fi
