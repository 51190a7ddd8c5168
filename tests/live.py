"""A lecture with --pause: in this process with a scripted keyboard, or in a real terminal."""

import io
import os
import re
import select
import signal
import struct
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from helpers import NO_PILOT, ROOT, fits_a_projector, toy

import cora_demo_stepwise as demo

OFFER = "(?:slide=N jumps|layers=3 tries a setting)"
PROMPT = re.compile(rf"\[Slide \d+: Enter goes on, b goes back, {OFFER}, q quits\] ")
XTERM = {"LINES": "24", "COLUMNS": "80", "TERM": "xterm"}
QUESTION = "Predict: The GCN gets"
ANSWER = "GCN minus MLP"


class MockTerminal(io.StringIO):
    """It claims to be a terminal. IDLE's streams have no descriptor, and Thonny's have a pipe's."""

    descriptor = None

    def fileno(self):
        return self.descriptor or super().fileno()

    def isatty(self):
        return True


def mock_viewer():
    return SimpleNamespace(poll=lambda: 0)


def on_screen(output):
    """What a terminal shows after this, without progress bars."""
    lines = output.split(demo.CLEAR)[-1].replace("\r\n", "\n").split("\n")
    return "\n".join(line.split("\r")[-1] for line in lines)


def number(screen):
    """Of the slide that the last prompt names."""
    return int(re.findall(r"\[Slide (\d+)", screen)[-1])


def first(screens, words):
    return next(n for n, screen in enumerate(screens) if words in screen)


def replies(screen):
    """What follows each line that was typed."""
    return [part.split("\n", 2)[2].strip() for part in PROMPT.split(screen)[1:-1]]


def too_full(screens):
    """Those that don't fit 80 by 24, with a row for the cursor."""
    return [s for s in screens if s.count("\n") > 23 or not fits_a_projector(s)]


@pytest.fixture
def room(monkeypatch, capsys):
    """Calls `give` at a terminal of 80 by 24, and returns the screen at each prompt.

    `typing` maps some words to the lines that are typed at the first screen that has them.
    Afterwards, `viewed` has each picture that was opened, with the number of its screen.
    """

    def attend(give, typing=()):
        typing = dict(typing)
        output, screens, pending = [], [], []

        def readline():
            output.append(capsys.readouterr().out)
            screens.append(on_screen("".join(output)))
            for words in [words for words in typing if words in screens[-1]]:
                pending.extend(typing.pop(words))
            line = pending.pop(0) if pending else ""
            print(line)
            return f"{line}\n"

        def view(picture):
            viewed.append((len(screens), picture.name))
            return mock_viewer()

        viewed = attend.viewed = []
        keyboard = io.StringIO()
        keyboard.readline = readline
        with monkeypatch.context() as meanwhile:
            meanwhile.setattr(sys, "stdin", keyboard)
            meanwhile.setattr(demo, "start_viewer", view)
            meanwhile.setenv("MSYSTEM", "MINGW64")  # Git Bash: a terminal behind pipes
            for name, value in XTERM.items():
                meanwhile.setenv(name, value)
            attend.result = give()
        attend.output = "".join(output) + capsys.readouterr().out
        assert not typing and not pending
        return screens

    return attend


posix = pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals")


class Instructor:
    """Whoever sits at a pseudo-terminal of 80 by 24. The lecture gets its `terminal` end."""

    def __init__(self):
        import fcntl  # Windows lacks these two
        import termios

        self.screen, self.terminal = os.openpty()
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.output = ""

    def until(self, words=PROMPT):
        """The screen, once these words have been printed anew."""
        start = len(self.output)
        deadline = time.monotonic() + 60
        while not re.search(words, self.output[start:]):
            assert time.monotonic() < deadline, self.output[start:]
            if select.select([self.screen], [], [], 1)[0]:
                self.output += os.read(self.screen, 65536).decode(errors="replace")
        return on_screen(self.output)

    def press(self, keys):
        os.write(self.screen, keys.encode())

    def type(self, line="", until=PROMPT):
        self.press(f"{line}\n")
        return self.until(until)

    def go_on_to(self, words):
        screen = on_screen(self.output)
        while words not in screen:
            screen = self.type()
        return screen


@contextmanager
def script_at_a_terminal(folder, *options, **env):
    """Starts the script in a process of its own, which is the instructor's `run`."""
    live = Instructor()
    live.run = subprocess.Popen(
        [sys.executable, ROOT / "cora_demo_stepwise.py", "--pause", *options],
        cwd=folder,
        env=os.environ | XTERM | env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        stdin=live.terminal,
        stdout=live.terminal,
        stderr=live.terminal,
    )
    os.close(live.terminal)
    try:
        yield live
    finally:
        live.run.kill()
        live.run.wait()
        os.close(live.screen)


@pytest.fixture
def instructor(tmp_path):
    """The same, for a smoke run."""

    def start(*options, **env):
        smoke = ["--dataset=synthetic", "--quick"]
        return started.enter_context(script_at_a_terminal(tmp_path, *smoke, *options, **env))

    with ExitStack() as started:
        yield start


@pytest.fixture
def lectern(monkeypatch):
    """Calls `give` in a thread, which spares the imports. Returns once the cover is showing.

    The instructor's `viewed` has the pictures that were opened, and `results` what `give` returned.
    """

    def start(give, **env):
        def view(picture):
            live.viewed.append(picture.name)
            return mock_viewer()

        live = Instructor()
        live.viewed = []
        live.results = []
        keyboard = os.fdopen(os.dup(live.terminal))
        screen = os.fdopen(live.terminal, "w")
        monkeypatch.setattr(sys, "stdin", files.enter_context(keyboard))
        monkeypatch.setattr(sys, "stdout", files.enter_context(screen))
        monkeypatch.setattr(demo, "start_viewer", view)
        for name, value in (XTERM | env).items():
            monkeypatch.setenv(name, value)
        live.run = threading.Thread(target=lambda: live.results.append(give()), daemon=True)
        files.callback(leave, live)
        live.run.start()
        live.until()
        return live

    def leave(live):
        for _ in range(600):
            if live.run.is_alive():
                live.press("q\n")
            if select.select([live.screen], [], [], 0)[0]:
                os.read(live.screen, 65536)
            live.run.join(0.1)
        os.close(live.screen)

    with ExitStack() as files:
        yield start


@pytest.fixture
def lecture(tmp_path):
    """Makes a function that gives some sections on a small graph."""

    def give(only="baselines", folder="", pause=True, **settings):
        settings = {"epochs": 30} | NO_PILOT | settings
        return lambda: demo.run_lecture(toy(), only, 2, tmp_path / folder, pause=pause, **settings)

    return give
