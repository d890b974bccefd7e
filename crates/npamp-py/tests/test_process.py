"""Living in someone else's process: threads, signals, event loops, `fork` and exit."""

import asyncio
import fcntl
import multiprocessing
import os
import selectors
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from conftest import PATIENCE

import npamp_sdk as npamp
from npamp_sdk._call import start


def finish(process):
    output, errors = process.communicate(timeout=PATIENCE)
    return process.returncode, output, errors


def soon(condition):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if condition():
            return True
        time.sleep(0.01)
    return False


def workers():
    """The threads that run a verb."""
    names = []
    for task in Path("/proc/self/task").iterdir():
        try:
            names.append((task / "comm").read_text())
        except OSError:
            pass
    return names.count("npamp\n")


def test_threads_wait_side_by_side_with_the_gil_free(tides, host):
    host.open.clear()
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(npamp.get, host.url, **tides.policy) for _ in range(8)]
        assert host.asked.wait(PATIENCE) and soon(lambda: workers() == 8)
        host.open.set()
        assert {call.result().checked for call in calls} == {"release"}


def test_a_call_leaves_no_thread_or_descriptor(tides):
    def descriptors():
        return len(os.listdir("/proc/self/fd"))

    npamp.get("site", **tides.policy)
    before = descriptors()
    kept = []
    for _ in range(20):
        with npamp.watch("site", **tides.policy) as closed:
            next(closed)
        next(npamp.watch("site", **tides.policy))
        with pytest.raises(npamp.NotTrusted) as raised:
            npamp.get("site", trust="ed.pub.pem", release="other")
        kept += [closed, raised]
    assert soon(lambda: workers() == 0 and descriptors() <= before)


@pytest.mark.parametrize(
    "wait",
    [
        "npamp.get(sys.argv[1])",
        "with npamp.watch(sys.argv[1]) as watch: next(watch)",
        "import asyncio; asyncio.run(npamp.aio.get(sys.argv[1]))",
    ],
)
def test_ctrl_c_raises_and_ends_the_transfer(silent, python, wait):
    program = f"""
        try:
            {wait}
        except KeyboardInterrupt:
            print("interrupted")
            signal.pause()
        """
    process = python(program, silent.url)
    silent.accept()
    process.send_signal(signal.SIGINT)
    silent.await_hang_up()
    assert process.stdout.readline() == "interrupted\n"
    assert process.poll() is None


def test_cancelling_a_task_ends_the_transfer(silent):
    async def main():
        task = asyncio.create_task(npamp.aio.get(silent.url))
        await asyncio.to_thread(silent.accept)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await asyncio.to_thread(silent.await_hang_up)

    asyncio.run(main())


def test_both_kinds_of_verb_work_in_a_running_loop(tides, locator):
    async def main():
        many = [npamp.aio.get(locator, **tides.policy) for _ in range(10)]
        return [npamp.get(locator, **tides.policy), *await asyncio.gather(*many)]

    with ThreadPoolExecutor(2) as pool:
        for documents in pool.map(asyncio.run, [main(), main()]):
            assert [document.checked for document in documents] == ["release"] * 11


def test_a_watch_gives_each_release_from_each_kind_of_origin(tides, host, locator):
    origins = ["tides", host.url, locator]
    watches = [npamp.watch(origin, **tides.policy, poll=0.05) for origin in origins]
    assert [next(watch).release.serial for watch in watches] == [1, 1, 1]
    tides.change()
    assert [next(watch).release.serial for watch in watches] == [2, 2, 2]
    for watch in watches:
        watch.close()
        assert list(watch) == []


def test_a_watch_keeps_its_folders_when_the_program_leaves_them(tides, tmp_path, monkeypatch):
    with npamp.watch_mirror("tides", "copy", **tides.policy) as watch:
        next(watch)
        tides.change()
        monkeypatch.chdir("site")
        assert next(watch).documents[0].file == tmp_path / "copy/agents.json"
    assert b"again" in (tmp_path / "copy/agents.json").read_bytes()


def test_a_mirror_keeps_its_folder_when_the_program_leaves_it(tides, host, tmp_path, monkeypatch):
    host.open.clear()
    with ThreadPoolExecutor(1) as pool:
        mirroring = pool.submit(npamp.mirror, host.url, "copy")
        assert host.asked.wait(PATIENCE)
        monkeypatch.chdir("tides")
        host.open.set()
        mirroring.result(PATIENCE)
    assert (tmp_path / "copy/agents.json").exists() and not Path("copy").exists()


def test_an_update_that_expires_after_a_cancelled_wait_is_not_given(tides):
    async def main():
        async with npamp.aio.watch("tides", **tides.policy) as watch:
            await anext(watch)
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(anext(watch), 0.05)
            short = timedelta(seconds=2)
            npamp.publish("tides", name="tides", key="ed.key.pem", serial=2, expires=short)
            await asyncio.sleep(3)
            npamp.publish("tides", name="tides", key="ed.key.pem", serial=3)
            assert (await anext(watch)).release.serial == 3

    asyncio.run(asyncio.wait_for(main(), PATIENCE))


def test_a_watch_that_fails_is_over():
    watch = npamp.watch("site", trust="absent.pem")
    with pytest.raises(npamp.LocalError):
        next(watch)
    assert list(watch) == []


def test_close_ends_another_threads_wait(silent):
    with ThreadPoolExecutor(1) as pool, npamp.watch(silent.url) as watch:
        waiting = pool.submit(list, watch)
        silent.accept()
        with pytest.raises(RuntimeError, match="already waiting"):
            next(watch)
        watch.close()
        assert waiting.result(PATIENCE) == []
    silent.await_hang_up()


def test_a_cancelled_wait_loses_no_update_and_close_ends_one(tides, locator):
    async def main():
        async with npamp.aio.watch(locator, **tides.policy) as watch:
            assert (await anext(watch)).release.serial == 1
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(anext(watch), 0.05)
            tides.change()
            assert (await anext(watch)).release.serial == 2

            waiting = asyncio.ensure_future(anext(watch, "the end"))
            await asyncio.sleep(0.05)
            await watch.aclose()
            assert await waiting == "the end"

    asyncio.run(asyncio.wait_for(main(), PATIENCE))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_pool_returns_documents_and_errors(tides, locator):
    expected = npamp.get(locator, **tides.policy)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert pool.submit(npamp.get, locator, **tides.policy).result(PATIENCE) == expected
        refused = pool.submit(npamp.get, locator, trust="ed.pub.pem", release="other")
        assert isinstance(refused.exception(PATIENCE), npamp.NotTrusted)


def test_a_watch_stays_with_the_parent_of_a_fork(tides, locator, python):
    program = """
        import asyncio
        policy = {"trust": "ed.pub.pem", "release": "tides"}
        watch = npamp.watch(sys.argv[1], **policy)
        next(watch)
        if os.fork() == 0:
            try:
                next(watch)
            except RuntimeError as error:
                print("before a fork" in str(error))
            watch.close()
            print(asyncio.run(npamp.aio.get(sys.argv[1], **policy)).release.serial)
            sys.exit()
        print(os.wait()[1])
        npamp.publish("tides", name="tides", key="ed.key.pem", serial=2)
        print(next(watch).release.serial)
        """
    assert finish(python(program, locator)) == (0, "True\n1\n0\n2\n", "")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_does_not_keep_the_lock_that_another_thread_had(tides, host):
    npamp.add("tides", host.url, **tides.policy)
    host.open.clear()
    host.asked.clear()
    diff = threading.Thread(target=npamp.diff)
    diff.start()
    assert host.asked.wait(PATIENCE)
    [lock] = Path("home/projects").glob("*/lock")
    with lock.open() as file, pytest.raises(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    child = multiprocessing.get_context("fork").Process(target=signal.pause)
    child.start()
    try:
        host.open.set()
        diff.join(PATIENCE)
        assert npamp.sync(timeout=5) == [npamp.Synced("tides", ())]
    finally:
        child.kill()
        child.join()


def test_the_interpreter_exits_with_work_under_way(tides, locator, silent, python):
    program = """
        import asyncio, logging
        logging.getLogger("npamp_sdk").addHandler(logging.NullHandler())
        idle, followed = npamp.watch(sys.argv[1]), npamp.watch(sys.argv[1])
        next(idle), next(followed)
        is_busy = threading.Event()

        def fetch_forever():
            while True:
                npamp.get(sys.argv[1])
                is_busy.set()

        stuck = lambda: asyncio.run(npamp.aio.get(sys.argv[2]))
        for work in [lambda: list(followed), fetch_forever, fetch_forever, stuck]:
            threading.Thread(target=work, daemon=True).start()
        is_busy.wait()
        sys.exit(7)
        """
    for _ in range(5):
        assert finish(python(program, locator, silent.url)) == (7, "", "")


@pytest.mark.parametrize("on_worker", [False, True])
def test_a_panic_is_an_ordinary_error(tides, on_worker):
    with pytest.raises(npamp.Error) as raised:
        start("panic", bool, {}, on_worker=on_worker).result()
    if "no such verb" in str(raised.value):
        pytest.skip("only a dev build can be made to panic")
    assert "a bug in npamp: on purpose" in str(raised.value)
    assert npamp.get("site", **tides.policy).checked == "release"


def test_verbs_wait_with_only_what_windows_has(tides, monkeypatch):
    class Proactor(asyncio.SelectorEventLoop):
        def add_reader(self, *arguments):
            asked.append(arguments)
            raise NotImplementedError

    asked = []
    monkeypatch.setattr("npamp_sdk._call._Selector", selectors.SelectSelector)
    expected = Path("tides/agents.json").read_bytes()
    assert npamp.get("site", **tides.policy).octets == expected
    with closing(Proactor()) as loop:
        for _ in range(20):
            fetched = loop.run_until_complete(npamp.aio.get("site", **tides.policy))
            assert fetched.octets == expected
    assert asked
