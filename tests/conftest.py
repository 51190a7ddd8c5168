"""Fixtures: real data where it is on disk, and a loopback mirror."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import cora_demo_stepwise as demo


@pytest.fixture(autouse=True)
def loopback_needs_no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def real_data():
    """A function from a data set's name to the folder that holds it. It skips if there is none."""
    folder = demo.run_options("").parse_args([]).data_dir

    def find(name):
        if not any((folder / name / "raw").glob("*")):
            absent = pytest.fail if os.environ.get("CORA_DEMO_NEEDS_DATA") else pytest.skip
            absent(f"{name} is not in {folder}; set CORA_DEMO_DATA to a folder that has it")
        return folder

    return find


@pytest.fixture
def mirror():
    """Serves `files` by name, well or badly according to `mode`."""
    state = SimpleNamespace(files={}, mode="good", requests=[])
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            body = state.files.get(self.path.rsplit("/", 1)[1])
            if state.mode == "stalled":
                return finished.wait(30)
            if state.mode == "sign-in page":
                body = b"<html>Welcome to the campus network</html>"
            if body is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if state.mode == "trickle":
                for byte in body:
                    if finished.wait(0.2):
                        return
                    self.wfile.write(bytes([byte]))
            else:
                self.wfile.write(body[: len(body) // 2] if state.mode == "cut off" else body)

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    state.url = f"http://127.0.0.1:{server.server_port}"
    yield state
    finished.set()
    server.shutdown()
    server.server_close()
