"""Fixtures: made-up results, real data where it is on disk, and a loopback mirror."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import checked
from torch_geometric.data import Data

import cora_demo_stepwise as demo

pytest_plugins = ["browser", "edits", "live"]


def pytest_configure():
    """Tests run side by side, so each process gets one thread, as do those that it starts."""
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def loopback_needs_no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(autouse=True)
def the_ladder_as_released(monkeypatch):
    """A rung that a student has written into the file is no reason for a test to fail."""
    released = ["degree", "clustering", "kcore", "pagerank", "lpe8"]
    monkeypatch.setattr(demo, "LADDER", [hint for hint in demo.LADDER if hint.key in released])


@pytest.fixture
def figures(monkeypatch):
    """The figures by file name. They are made but not rendered, which saves most of their time."""
    made = {}

    def keep(say, name, figure, alt=""):
        made[name] = figure
        return ""

    monkeypatch.setattr(demo.Narrator, "picture", keep)
    return made


def read_once(data, class_names, graphs={}):  # noqa: B006
    """Tests that share a Data share its Graph, and so its extra features, structure and map."""
    key = id(data), str(class_names)
    if key not in graphs:
        graphs[key] = data, checked(data, class_names)
    return graphs[key][1]


@pytest.fixture
def made_up(monkeypatch, tmp_path, figures, capsys):
    """Gives sections whose models get these accuracies, and 60% by default. Nothing is trained.

    A key is `model`, `model/split`, `model/train` or `model/val`; `model@epoch` is an earlier
    reading. A value is a share, or one for each node. All models get the same nodes right, as far
    as they can. Returns what was said, and the report.
    """
    record = demo.Lab.record

    def give(only, accuracies, data, class_names=None, **settings):
        difficulty = np.random.default_rng(0).random(len(data.y))

        def answers(lab, key, split):
            right = difficulty < accuracies.get(f"{key}/{lab.name}", accuracies.get(key, 0.6))
            if f"{key}/val" in accuracies:
                right[split.val] = difficulty[split.val] < accuracies[f"{key}/val"]
            right[split.train] = difficulty[split.train] < accuracies.get(f"{key}/train", 1)
            y = lab.graph.y
            return np.where(right, y, (y + 1) % len(lab.graph.classes))

        def train_each(lab, key, name, tasks, *others, **more):
            if (key, lab.name) not in lab.results:
                task = next(iter(tasks))
                split = task.split
                history = {n: answers(lab, f"{key}@{n}", split) for n in (2, 50)}
                history[lab.settings.epochs] = last = answers(lab, key, split)
                network = demo.GCN(lab.x.shape[1], len(lab.graph.classes), lab.settings)
                beliefs = np.eye(len(lab.graph.classes))[last]
                run = demo.Run(last, split, lab.settings.epochs, history, network, beliefs, task)
                kind = more.get("kind", "")
                lab.results[key, lab.name] = demo.Result(key, name, lab, [run] * 2, kind)
            return lab.results[key, lab.name].called(name)

        def untrained(lab, key, name, predictions):
            forced = key in ("labels", "mlp_late", "gcn_bare") or key in accuracies
            return record(lab, key, name, answers(lab, key, lab.split) if forced else predictions)

        monkeypatch.setattr(demo.Lab, "train_each", train_each)
        monkeypatch.setattr(demo.Lab, "record", untrained)
        graph = read_once(data, class_names)
        with monkeypatch.context() as meanwhile:
            meanwhile.setattr(demo, "read_graph", lambda *_: (graph.name, graph))
            report = demo.run_lecture(data, only, 2, tmp_path, **settings)
        return capsys.readouterr().out, report

    return give


@pytest.fixture(scope="session")
def real_data():
    """A function from a data set's name to the folder that holds it. It skips if there is none."""
    folder = demo.default_data_dir().resolve()

    def find(name, files="raw/*"):
        if not any((folder / name).glob(files)):
            absent = pytest.fail if os.environ.get("CORA_DEMO_NEEDS_DATA") else pytest.skip
            absent(f"{name} is not in {folder}; set CORA_DEMO_DATA to a folder that has it")
        return folder

    return find


@pytest.fixture
def mirror():
    """Serves `files` by name, well or badly according to `mode`, or to `first` while it lasts."""
    state = SimpleNamespace(files={}, mode="good", first=[], requests=[])
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            body = state.files.get(self.path.rsplit("/", 1)[1])
            mode = state.first.pop(0) if state.first else state.mode
            if mode.startswith("busy"):
                self.send_response(429)
                self.send_header("Retry-After", mode.split()[-1])
                return self.end_headers()
            if mode == "dropped":
                return
            if mode == "stalled":
                return finished.wait(30)
            if mode == "sign-in page":
                body = b"<html>Welcome to the campus network</html>"
            if body is None:
                return self.send_error(404)
            if mode == "small chunks":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
                for chunk in [*(body[n : n + 100] for n in range(0, len(body), 100)), b""]:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
                return
            self.send_response(200)
            if "no length" not in mode:
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if mode in ("trickle", "falls silent"):
                step = len(body) // 6 + 1
                for start in range(0, len(body), step):
                    self.wfile.write(body[start : start + step])
                    if finished.wait(0.3 if mode == "trickle" else 30):
                        return
            else:
                self.wfile.write(body[: len(body) // 2] if "cut off" in mode else body)

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    state.url = f"http://127.0.0.1:{server.server_port}"
    yield state
    finished.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def real_graph(real_data):
    """A function from the name of a graph in the data folder's graphs/ to its Data."""

    def load(name):
        with np.load(real_data("graphs", f"{name}.npz") / "graphs" / f"{name}.npz") as arrays:
            return Data(**{field: torch.tensor(values) for field, values in arrays.items()})

    return load
