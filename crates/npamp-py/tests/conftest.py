"""The tests run against the installed wheel, each in a folder and with a state of its own."""

import functools
import http.server
import os
import shutil
import socket
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest

import npamp_sdk as npamp

CRATE = Path(__file__).resolve().parents[1]
CHECKOUT = CRATE.parents[1]
PATIENCE = 60


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith("NPAMP_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NPAMP_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def data():
    folder = CHECKOUT.parent / "shared/data"
    if not folder.is_dir():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("../shared/data is absent")
    return folder


class Tides:
    """The sample, published in `tides` as serial 1 and exported to `site`."""

    def __init__(self):
        shutil.copytree(CRATE.parent / "npamp-cli/sample", "tides")
        self.keys = npamp.keygen("ed25519", "ed")
        self.policy = {"trust": "ed.pub.pem", "release": "tides"}
        self.serial = 0
        self.publish()

    def publish(self):
        self.serial += 1
        npamp.publish("tides", name="tides", key="ed.key.pem", serial=self.serial)
        npamp.export("tides", "site")

    def change(self):
        main = Path("tides/agents.json")
        main.write_text(main.read_text().replace("Returns the", "Returns, again, the"))
        self.publish()


@pytest.fixture
def tides():
    return Tides()


class Host(http.server.ThreadingHTTPServer):
    """Serves `site` on loopback. While `open` is clear, it keeps each request waiting."""

    def __init__(self):
        super().__init__(
            ("127.0.0.1", 0), functools.partial(Handler, directory=Path("site").absolute())
        )
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.asked = threading.Event()
        self.open = threading.Event()
        self.open.set()

    def handle_error(self, request, address):
        """A client that was cancelled has hung up."""


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.set()
        self.server.open.wait(PATIENCE)
        del self.headers["If-Modified-Since"]
        super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tides):
    with Host() as host:
        threading.Thread(target=host.serve_forever, args=[0.02], daemon=True).start()
        yield host
        host.open.set()
        host.shutdown()


class Silent:
    """A host on loopback that never answers."""

    def __init__(self, listener):
        self.listener = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        listener.settimeout(PATIENCE)

    def accept(self):
        self.connection, _ = self.listener.accept()
        self.connection.settimeout(PATIENCE)

    def await_hang_up(self):
        with self.connection:
            while self.connection.recv(4096):
                pass


@pytest.fixture
def silent():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield Silent(listener)


@pytest.fixture
def command():
    return str(Path(sys.executable).with_name("npamp"))


@pytest.fixture
def spawn():
    """Starts processes with their output in pipes, and kills those that are left."""
    started = []

    def spawn(*argv, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        started.append(subprocess.Popen(argv, **options))
        return started[-1]

    yield spawn
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def python(spawn):
    """Runs a program in an interpreter of its own, in which Ctrl-C is not ignored."""

    def python(program, *arguments):
        head = "import os, signal, sys, threading\nimport npamp_sdk as npamp\n"
        head += "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        program = head + textwrap.dedent(program)
        return spawn(sys.executable, "-u", "-W", "ignore", "-c", program, *arguments)

    return python


@pytest.fixture
def locator(tides, spawn, command):
    return spawn(command, "serve", "tides", "--listen", "127.0.0.1:0").stdout.readline().strip()
