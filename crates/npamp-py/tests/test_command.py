"""The wheel's `npamp` behaves as the Rust program, which `NPAMP_BINARY` names for comparison."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PATIENCE

import npamp_sdk as npamp

BINARY = os.environ.get("NPAMP_BINARY")


@pytest.fixture(params=["wheel", "binary"])
def program(request, command):
    if request.param == "wheel":
        return command
    return BINARY or pytest.skip("NPAMP_BINARY is not set")


def run(*argv, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(argv, timeout=PATIENCE, check=False, **options)


def on_interrupt(action):
    return lambda: signal.signal(signal.SIGINT, action)


def test_output_and_exit_statuses(program, tides):
    fetched = run(program, "get", "site", "--trust", "ed.pub.pem")
    assert (fetched.returncode, fetched.stdout) == (0, Path("tides/agents.json").read_bytes())
    assert run(program, "--version").stdout == f"npamp {npamp.__version__}\n".encode()
    assert run(program, "get", "site", "--trust", "absent.pem").returncode == 1
    misused = run(program, "get", "--nonesuch")
    assert misused.returncode == 2 and b"Usage: npamp get" in misused.stderr
    refused = run(program, "get", "site", "--trust", "ed.pub.pem", "--release", "other")
    assert refused.returncode == 5 and refused.stderr.startswith(b"error: not trusted")


def test_the_module_is_the_command_too():
    assert b"Usage: npamp " in run(sys.executable, "-m", "npamp_sdk", "--help").stdout


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_an_argument_need_not_be_utf_8(program, locale):
    stem = b"\xff\xc3\xa9"
    environment = {**os.environ, "LC_ALL": locale}
    assert run(program, "keygen", "--alg=ed25519", "--out", stem, env=environment).returncode == 0
    assert stem + b".key.pem" in os.listdir(b".")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_kills_a_fetch(program, silent, spawn, number):
    def default_actions():
        signal.signal(number, signal.SIG_DFL)

    fetch = spawn(program, "get", silent.url, preexec_fn=default_actions)
    silent.accept()
    fetch.send_signal(number)
    assert (fetch.wait(PATIENCE), fetch.stderr.read()) == (-number, "")


def test_an_ignored_interrupt_stays_ignored(program, host, spawn):
    host.open.clear()
    fetch = spawn(program, "get", host.url, preexec_fn=on_interrupt(signal.SIG_IGN))
    assert host.asked.wait(PATIENCE)
    fetch.send_signal(signal.SIGINT)
    host.open.set()
    assert fetch.wait(PATIENCE) == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_server_outlives_a_hangup_and_drains(program, tides, spawn, number):
    serve = [program, "serve", "tides", "--listen", "127.0.0.1:0"]
    server = spawn(*serve, preexec_fn=on_interrupt(signal.SIG_DFL))
    locator = server.stdout.readline().strip()
    server.send_signal(signal.SIGHUP)
    assert npamp.get(locator, **tides.policy).checked == "release"
    server.send_signal(number)
    assert server.wait(PATIENCE) == 0
    assert server.stderr.read().endswith("draining\n")


def test_a_closed_pipe_is_a_failure_not_a_signal(program, tides):
    reader, writer = os.pipe()
    os.close(reader)
    fetched = run(program, "get", "site", stdout=writer)
    os.close(writer)
    assert fetched.returncode == 1 and b"cannot write to standard output" in fetched.stderr


def test_closed_standard_streams_take_no_file_for_their_own(program, tides):
    fetched = run(program, "get", "site", preexec_fn=lambda: os.closerange(0, 3))
    assert fetched.returncode == 0


def test_a_file_past_the_size_limit_kills_it(program, tides):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    assert run(program, "get", "site", "-o", "out", preexec_fn=limit).returncode == -signal.SIGXFSZ
