"""Times the lecture against the textbook loop: python tests/benchmark.py (Linux or macOS).

It takes about ten minutes, and needs Cora on disk or a network. Figures are medians of
runs that take turns, so that a busy moment slows both sides.
"""

import io
import os
import pty
import runpy
import select
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import torch.nn.functional as F

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))
from edits import END, START, lecture_with  # noqa: E402
from live import script_at_a_terminal  # noqa: E402

import cora_demo_stepwise as demo  # noqa: E402

ROUNDS = 3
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


def trainings():
    """X, whether it has edges, and the training nodes of each model of the default lecture."""
    found = {}

    def note(task, *others, teach=demo.Task.teach):
        found[task.fingerprint] = (demo.beside(task.x), task.a is not None, task.split.train)
        return teach(task, *others)

    with tempfile.TemporaryDirectory() as folder, patch.object(demo.Task, "teach", note):  # noqa: SIM117
        with redirect_stdout(io.StringIO()):
            demo.run_lecture("cora", seeds=1, out_dir=folder, epochs=1)
    return list(found.values())


def textbook(graph, x, has_edges, nodes):
    """Seconds for one seed of the loop that PyG's tutorials teach."""
    s = demo.Settings()
    x, y = torch.tensor(x.toarray()).float(), torch.tensor(graph.y)
    edges = [torch.tensor(np.array(graph.a.nonzero())).long()] if has_edges else []
    layer = demo.pyg.nn.GCNConv if has_edges else torch.nn.Linear
    nodes = torch.tensor(nodes)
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


def seconds_for(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def ours(graph, seeds):
    """Seconds a seed for one MLP and one GCN, set-up and predictions included."""
    return seconds_for(demo.train_baselines, demo.Lab(graph, demo.Settings(seeds))) / seeds


def attention(graph):
    """Seconds for five seeds of a caller's own model."""

    def gat(features, classes):
        return demo.pyg.nn.GAT(features, 64, 2, classes, dropout=0.6)

    lab = demo.Lab(graph, demo.Settings())
    task = demo.PygTask(graph.split, graph.x, graph.a)
    return seconds_for(lab.train_each, "GAT", "GAT", [task] * 5, gat)


NO_OP = START + "        pass\n"  # an edit that does nothing, so the MLP gets all rows
APPNP = """        z = h = self.last_layer(h)
        for _ in range(10):
            h = {} + 0.1 * z
        return h
"""
EDITS = {  # each edit, and the version that it should keep up with
    "0.9 * a @ h, against brackets": (
        END,
        APPNP.format("0.9 * a @ h"),
        APPNP.format("0.9 * (a @ h)"),
    ),
    "self.dropout(x), against none": (START, "        h = self.dropout(x)\n", NO_OP),
    "F.dropout(x), against none": (START, "        h = F.dropout(x, 0.6, self.training)\n", NO_OP),
}


def edited(old, new):
    """Seconds for one MLP and one GCN, with a line of the lecture replaced."""
    with tempfile.TemporaryDirectory() as folder:
        lecture = lecture_with({old: new}, Path(folder, "lecture.py"))
    return seconds_for(lecture.train_baselines, lecture.open_lab("cora", seeds=1))


def hints_with_a_hub(nodes):
    """Seconds for each hint, where every node has a few random links and one to node 0."""
    senders = np.arange(nodes).repeat(3)
    targets = np.random.default_rng(0).integers(nodes, size=(nodes, 3)) * [0, 1, 1]
    data = demo.Data(np.ones((nodes, 1)), np.array([senders, targets.ravel()]))
    graph = demo.open_lab(data.update({"y": np.arange(nodes) % 3}), weight_decay=5e-3).graph
    return {hint.label: seconds_for(hint.compute, graph.network) for hint in demo.LADDER}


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


def experiment(setting):
    """Seconds from typing a setting at the prompt to the next prompt."""
    options = ["--dataset=cora", "--only=baselines"]
    with (
        tempfile.TemporaryDirectory() as folder,
        script_at_a_terminal(folder, *options, BROWSER="true") as live,
    ):
        live.until()
        live.go_on_to("tries a setting")
        return seconds_for(live.type, setting)


@contextmanager
def busy():
    """Takes half of the cores, as a video call might."""
    spin = [sys.executable, "-S", "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in range(max(1, os.cpu_count() // 2))]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()


def medians(rounds):
    return np.median(np.array(rounds), axis=0)


def main():
    data_dir = demo.default_data_dir().resolve()
    os.environ["CORA_DEMO_DATA"] = str(data_dir)
    _, cora = demo.load("cora", data_dir, demo.PLANETOID, demo.Narrator("."))
    work = trainings()
    print(f"{os.cpu_count()} cores, torch {torch.__version__}, {len(work)} models")

    def pair():
        return sum(textbook(cora, *one) for one in work[:2]), ours(cora, 5), ours(cora, 1)

    theirs, five, one = medians([pair() for _ in range(ROUNDS)])
    print(f"MLP + GCN, a seed: textbook {theirs:.2f} s, ours {five:.3f} s: {theirs / five:.0f}x")
    print(f"  with --seeds 1: ours {one:.3f} s: {theirs / one:.0f}x")

    script, theirs, runs = str(ROOT / "cora_demo_stepwise.py"), 0, []
    for turn in range(ROUNDS):
        theirs += demo.Settings.seeds * sum(textbook(cora, *one) for one in work[turn::ROUNDS])
        runs.append(on_a_terminal(script))
    seconds, silence, megabytes = medians(runs)
    print(f"Whole lecture: textbook {theirs:.0f} s, ours {seconds:.1f} s: {theirs / seconds:.1f}x")
    print(f"  longest wait for a result {silence:.1f} s, peak memory {megabytes:.0f} MB")
    print("  (the aims: 15x and never under 10x, and 650 MB or less)")
    with busy():
        slowed = on_a_terminal(script)[0]
    print(f"  with half the cores busy: {slowed:.1f} s, {slowed / seconds:.2f}x (1.5x at most)")

    with tempfile.TemporaryDirectory() as folder:
        lecture = lecture_with({START: NO_OP}, Path(folder, "lecture.py"))
        slowed = on_a_terminal(lecture.__file__)[0]
    print(f"  with an edited model: {slowed:.1f} s, {slowed / seconds:.2f}x")

    typed = np.median([experiment("layers=3") for _ in range(ROUNDS)])
    print(f"layers=3 at the prompt: {typed:.1f} s (5 s at most)")

    commands = ["-c", "import torch_geometric"], [script, "--quick"]
    bare, quick = medians([[on_a_terminal(*c)[0] for c in commands] for _ in range(ROUNDS)])
    print(f"--quick: {quick:.1f} s, importing PyG {bare:.1f} s: {quick / bare:.2f}x as long")
    print(f"GAT as your own model, once: {attention(cora):.0f} s")

    for name, (old, *versions) in EDITS.items():
        slow, fast = medians([[edited(old, new) for new in versions] for _ in range(ROUNDS)])
        print(f"{name}: {slow:.2f} s, {slow / fast:.1f}x as long")

    large, _, megabytes = on_a_terminal("-c", TENFOLD)
    print(f"Ten Coras, once: {large:.0f} s, {large / seconds:.1f}x as long, {megabytes:.0f} MB")

    small, large = hints_with_a_hub(5000), hints_with_a_hub(50_000)
    for name in small:
        print(f"{name} with a hub: 5,000 nodes {small[name]:.2f} s, 50,000 {large[name]:.2f} s")

    for extra in sorted(ROOT.glob("tests/*/benchmark_*.py")):
        runpy.run_path(str(extra), run_name="__main__")


if __name__ == "__main__":
    main()
