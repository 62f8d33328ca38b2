"""Real processes, disturbed in the middle of a run."""

import os
import signal
import sqlite3
import sys
import threading
from contextlib import closing

import psutil
import pytest
from support.cohort import QUICK, STARTS, hanging_worker, start_batch, start_python, wait_until, write_manifest

from RadiomicsGSPLib import InputError, batch
from RadiomicsGSPLib.cohort.cluster import _extract_case
from RadiomicsGSPLib.core.workers import Lost, worker_count
from RadiomicsGSPLib.io.tables import read_table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, process groups and a fork")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    return batch(write_manifest(folder, 6), folder / "out.csv", jobs=1, **QUICK).path.read_bytes()


@pytest.fixture
def folder(tmp_path):
    write_manifest(tmp_path, 6)
    return tmp_path


@pytest.fixture
def started():
    """Keeps the processes of a test, and ends those that outlive it."""
    processes = []
    yield lambda process: processes.append(process) or process
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(params=STARTS)
def how(request):
    return STARTS[request.param]


def resume(folder):
    return batch(folder / "manifest.csv", folder / "out.csv", jobs=1, overwrite=True, **QUICK)


def read_until(process, text):
    assert any(text in line for line in process.stdout)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("send", "number", "code"),
    [(os.kill, signal.SIGKILL, -9), (os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGTERM, 143)],
)
def test_a_stopped_run_keeps_its_work_and_leaves_no_worker(folder, undisturbed, started, how, send, number, code):
    (folder / "out.csv").write_text("an earlier result")
    (folder / "p2.hang").touch()
    every_line = "from RadiomicsGSPLib.cli import progress; progress.SECONDS_BETWEEN_LINES = 0"
    run = started(start_batch(folder, "--jobs", "2", "--overwrite", before=f"{every_line}; {how}"))
    read_until(run, "5/6 scans")
    worker = hanging_worker(folder, "p2")
    send(run.pid, number)
    assert "Traceback" not in run.stdout.read()
    assert run.wait() == code
    wait_until(lambda: has_ended(worker))
    assert (folder / "out.csv").read_text() == "an earlier result"
    summary = resume(folder)
    assert (summary.computed, summary.reused) == (1, 5)
    assert summary.path.read_bytes() == undisturbed


def test_a_killed_worker_costs_nothing_and_a_second_run_is_kept_out(folder, undisturbed, started, how):
    (folder / "p2.hang").touch()
    run = started(start_batch(folder, "--jobs", "2", before=how))
    worker = hanging_worker(folder, "p2")
    with pytest.raises(InputError, match="Another run is writing"):
        resume(folder)
    os.kill(worker, signal.SIGKILL)
    (folder / "p2.hang").unlink()
    assert run.wait() == 0
    assert (folder / "out.csv").read_bytes() == undisturbed


def test_a_case_that_crashes_its_worker_fails_alone_and_is_tried_again_later(folder, undisturbed, started, how):
    (folder / "p1.crash").touch()
    run = started(start_batch(folder, "--jobs", "2", before=how))
    read_until(run, "Failed: line 3, 001: The worker process died")
    assert run.wait() == 1
    assert read_table(folder / "out.csv").texts("status") == ["ok"] * 2 + ["failed"] + ["ok"] * 8
    assert resume(folder).computed == 1
    assert (folder / "out.csv").read_bytes() == undisturbed


def test_a_journal_that_cannot_grow_stops_the_run_cleanly(folder, undisturbed, started):
    (folder / "out.csv").write_text("an earlier result")
    run = started(
        start_batch(
            folder, "--overwrite", before="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (60000,) * 2)"
        )
    )
    read_until(run, "Error: Cannot write out.csv.resume")
    assert run.wait() == 2
    assert (folder / "out.csv").read_text() == "an earlier result"
    assert resume(folder).reused > 0
    assert (folder / "out.csv").read_bytes() == undisturbed


def test_a_table_that_cannot_be_written_loses_neither_the_old_one_nor_the_work(folder, undisturbed, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (folder / "out.csv").write_text("an earlier result")
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(os, "fsync", full)
        resume(folder)
    assert (folder / "out.csv").read_text() == "an earlier result"
    assert resume(folder).computed == 0
    assert (folder / "out.csv").read_bytes() == undisturbed


def test_a_newer_or_damaged_journal_is_refused(folder):
    with closing(sqlite3.connect(folder / "out.csv.resume")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="Update RadiomicsGSP"):
        resume(folder)
    (folder / "out.csv.resume").write_bytes(b"rubbish" * 1000)
    with pytest.raises(InputError, match="damaged"):
        resume(folder)


def test_a_hanging_case_is_named_and_given_up_and_the_others_finish(folder, undisturbed, started, how):
    (folder / "p1.hang").touch()
    run = started(start_batch(folder, "--jobs", "1", "--timeout", "6", before=how))
    worker, output = hanging_worker(folder, "p1"), run.stdout.read()
    assert run.wait() == 1
    assert "Failed: line 3, 001: This scan was given up after the time limit of 6 s" in output
    assert has_ended(worker)
    assert resume(folder).computed == 1
    assert (folder / "out.csv").read_bytes() == undisturbed


def test_a_hanging_case_on_a_cluster_is_given_up(monkeypatch):
    monkeypatch.setattr("RadiomicsGSPLib.cohort.cluster.use_one_thread", lambda: None)
    assert _extract_case(threading.Event().wait, 1, 0.01) is Lost.TIMED_OUT


def test_windows_never_gets_more_workers_than_it_can_wait_for(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(128))
    assert (worker_count(None), worker_count(100)) == (61, 100)
    monkeypatch.setattr(sys, "platform", "win32")
    assert worker_count(100) == 61


WORKER = """import asyncio, distributed
async def serve():
    async with distributed.Worker(sys.argv[1], host='127.0.0.1', nthreads=1, dashboard_address='127.0.0.1:0') as worker:
        await worker.finished()
asyncio.run(serve())"""


def test_dask_gives_the_same_table_although_one_of_two_workers_is_lost(folder, undisturbed, started):
    import distributed

    options = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, dashboard_address="127.0.0.1:0", **options) as cluster:
        workers = [started(start_python(folder, WORKER, cluster.scheduler_address)) for _ in range(2)]
        wait_until(lambda: len(cluster.scheduler.workers) == 2)
        (folder / "p2.hang").touch()
        run = started(start_batch(folder, "--scheduler", cluster.scheduler_address))
        lost = hanging_worker(folder, "p2")
        assert lost in [worker.pid for worker in workers]
        os.kill(lost, signal.SIGKILL)
        (folder / "p2.hang").unlink()
        assert run.wait() == 0, run.stdout.read()
        assert len(cluster.scheduler.workers) == 1
    assert (folder / "out.csv").read_bytes() == undisturbed
