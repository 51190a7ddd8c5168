"""Times the lecture against the textbook loop: python tests/benchmark.py (Linux or macOS).

It takes about five minutes, and needs Cora on disk or a network. Figures are medians of
runs that take turns, so that a busy moment slows both sides.
"""

import os
import pty
import runpy
import select
import subprocess
import sys
import tempfile
import time
from functools import reduce
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch_geometric.nn import GCNConv

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))
import cora_demo_stepwise as demo  # noqa: E402

ROUNDS = 3
# The 17 trainings that the textbook loop is timed on. The lecture trains seven small ones more.
RANDOM = ["mlp", "gcn", "lpe8", "lpe32", "sgc"]
OTHERS = ["degree", "clustering", "kcore", "pagerank", "noise", "zscored_words", "x_sgc"]
TRAININGS = [(key, "standard") for key in RANDOM + OTHERS] + [(key, "random") for key in RANDOM]
# Ten Coras, each edge leading to a random copy: apart, they would be too easy for the eigensolver.
TENFOLD = """
import numpy as np, scipy.sparse as sp, torch, cora_demo_stepwise as demo
data_dir, copies = demo.default_data_dir(), 10
_, cora = demo.load("cora", data_dir, demo.PLANETOID, demo.Narrator("."))
u, v = sp.triu(cora.a).nonzero()
n, rng = len(cora.y), np.random.default_rng(0)
ends = rng.permuted(np.tile(np.arange(copies), (len(u), 1)), axis=1)
edges = np.array([u[:, None] + n * np.arange(copies), v[:, None] + n * ends]).reshape(2, -1)
x = torch.tensor(cora.x.toarray()).repeat(copies, 1)
data = demo.Data(x, edges, y=np.tile(cora.y, copies))
for part, nodes in cora.split._asdict().items():
    data[f"{part}_mask"] = np.tile(np.isin(np.arange(n), nodes), copies)
demo.run_lecture(data)
"""


class Silent(demo.Narrator):
    def emit(self, text):
        pass


class Inputs(demo.Lecture):
    """Its models hand back their X and A in place of training on them."""

    def learn(self, trial, x, a=None, **others):
        return x, a


def textbook(lecture, key, split):
    """Seconds for one seed of the loop that PyG's tutorials teach."""
    s, graph = lecture.settings, lecture.graph
    x, a = lecture.models[key].run(demo.Trial(split, 0, print))
    x = reduce(sp.csr_array.dot, x) if isinstance(x, tuple) else x
    x, y = torch.tensor(x.toarray()).float(), torch.tensor(graph.y)
    edges = [] if a is None else [demo.edge_index(a)]
    nodes, layer = torch.tensor(lecture.splits[split].train), GCNConv if edges else torch.nn.Linear
    start = time.perf_counter()
    first, second = layer(x.shape[1], s.width), layer(s.width, len(graph.classes))
    weights = [*first.parameters(), *second.parameters()]
    optimizer = torch.optim.Adam(weights, s.learning_rate, weight_decay=s.weight_decay)
    for _ in range(s.epochs):
        optimizer.zero_grad()
        logits = second(F.dropout(first(x, *edges).relu(), s.dropout), *edges)
        F.cross_entropy(logits[nodes], y[nodes]).backward()
        optimizer.step()
    return time.perf_counter() - start


def ours(graph, settings):
    """Seconds a seed for one MLP and one GCN, set-up and predictions included."""
    start = time.perf_counter()
    lecture = demo.Lecture(graph, settings, Silent("."))
    lecture.result("mlp")
    lecture.result("gcn")
    return (time.perf_counter() - start) / settings.seeds


def on_a_terminal(*arguments):
    """Seconds, longest wait for a new line after the first, and peak MB of one Python process."""
    # A child's peak memory starts at its parent's, so a small process stands in between.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    screen, terminal = pty.openpty()
    command = [sys.executable, "-S", "-c", measure, sys.executable, *arguments]
    with tempfile.TemporaryDirectory() as folder:
        start, heard, env = time.perf_counter(), [], os.environ | {"PYTHONPATH": str(ROOT)}
        run = subprocess.Popen(
            command, cwd=folder, env=env, stdout=terminal, stderr=subprocess.PIPE
        )
        while run.poll() is None:
            if select.select([screen], [], [], 0.01)[0] and b"\n" in os.read(screen, 65536):
                heard.append(time.perf_counter())
        seconds, errors = time.perf_counter() - start, run.stderr.read().decode()
    if run.returncode:
        sys.exit(errors)
    megabytes = int(errors.split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)
    return seconds, max(np.diff(heard), default=0), megabytes


def medians(rounds):
    return np.median(np.array(rounds), axis=0)


def main():
    data_dir = demo.default_data_dir().resolve()
    os.environ["CORA_DEMO_DATA"] = str(data_dir)
    _, cora = demo.load("cora", data_dir, demo.PLANETOID, demo.Narrator("."))
    lecture = Inputs(cora, demo.Settings(), None)
    print(f"{os.cpu_count()} cores, torch {torch.__version__}")

    def pair():
        theirs = textbook(lecture, "mlp", "standard") + textbook(lecture, "gcn", "standard")
        return theirs, ours(cora, lecture.settings), ours(cora, demo.Settings(seeds=1))

    theirs, five, one = medians([pair() for _ in range(ROUNDS)])
    print(f"MLP + GCN, a seed: textbook {theirs:.2f} s, ours {five:.3f} s: {theirs / five:.0f}x")
    print(f"  with --seeds 1: ours {one:.3f} s: {theirs / one:.0f}x")

    script, theirs, runs = str(ROOT / "cora_demo_stepwise.py"), 0, []
    for turn in range(ROUNDS):
        theirs += (
            sum(textbook(lecture, *m) for m in TRAININGS[turn::ROUNDS]) * lecture.settings.seeds
        )
        runs.append(on_a_terminal(script))
    seconds, silence, megabytes = medians(runs)
    print(f"Whole lecture: textbook {theirs:.0f} s, ours {seconds:.1f} s: {theirs / seconds:.1f}x")
    print(f"  longest wait for a result {silence:.1f} s, peak memory {megabytes:.0f} MB")

    commands = ["-c", "import torch_geometric"], [script, "--quick"]
    bare, quick = medians([[on_a_terminal(*c)[0] for c in commands] for _ in range(ROUNDS)])
    print(f"--quick: {quick:.1f} s, importing PyG {bare:.1f} s: {quick / bare:.2f}x as long")

    large, _, megabytes = on_a_terminal("-c", TENFOLD)
    print(
        f"Ten times Cora, once: {large:.0f} s, {large / seconds:.1f}x as long, {megabytes:.0f} MB"
    )

    for extra in sorted(ROOT.glob("tests/*/benchmark_*.py")):
        runpy.run_path(str(extra), run_name="__main__")


if __name__ == "__main__":
    main()
