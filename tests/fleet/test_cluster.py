"""A real Dask scheduler and its workers, as processes on loopback."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rollcast.fleet import Fleet, train_fleet
from rollcast.runtime import RollcastError

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")


def wait_for(find):
    for _ in range(6000):
        if found := find():
            return found
        time.sleep(0.02)
    pytest.fail("the cluster did not get there")


@pytest.fixture
def cluster(tmp_path_factory):
    """Yields a client, and the processes by name. Each works in a folder of its own."""
    processes = {}

    def start(name, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        folder = tmp_path_factory.mktemp(name)
        processes[name] = subprocess.Popen([*command, "--dashboard-address=127.0.0.1:0"], cwd=folder)
        return folder

    try:
        file = start("scheduler", "scheduler", "--port=0", "--scheduler-file=address") / "address"
        address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]
        start("doomed", "worker", address, "--name=doomed", "--no-nanny", "--nthreads=1")
        start("spared", "worker", address, "--name=spared", "--no-nanny", "--nthreads=2")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes
    finally:
        for process in processes.values():
            process.kill()
            process.wait()


@pytest.mark.hosts
def test_models_equal_a_serial_runs_though_a_worker_is_killed(cluster, meters, quick, contents, tmp_path):
    client, processes = cluster
    frame = meters(*"abcdefgh")[:-190]  # h is too short
    workers = client.scheduler_info()["workers"]
    (doomed,) = [address for address, it in workers.items() if it["name"] == "doomed"]
    with ThreadPoolExecutor() as threads:
        running = threads.submit(
            train_fleet, "lstm", frame, tmp_path / "cluster", scheduler=client.scheduler.address, **quick
        )
        wait_for(lambda: Fleet(tmp_path / "cluster") and client.processing()[doomed])
        processes["doomed"].kill()
        assert len(Fleet(tmp_path / "cluster")) < 7
        run = running.result()
    assert (list(run.fleet), list(run.failures)) == (list("abcdefg"), ["h"])
    train_fleet("lstm", frame, tmp_path / "serial", workers=1, **quick)
    assert contents(tmp_path / "cluster") == contents(tmp_path / "serial")


@pytest.mark.hosts
def test_a_lost_scheduler_is_a_clear_error(cluster, meters, quick, tmp_path):
    client, processes = cluster
    with ThreadPoolExecutor() as threads, dask.config.set({"distributed.comm.timeouts.connect": "3s"}):
        running = threads.submit(
            train_fleet, "lstm", meters(*"abcd"), tmp_path, scheduler=client.scheduler.address, **quick
        )
        wait_for(lambda: any(client.processing().values()))
        client.close()
        processes["scheduler"].kill()
        with pytest.raises(RollcastError, match="run this again to go on"):
            running.result()


def test_a_scheduler_that_is_not_there_is_a_clear_error(meters, quick, tmp_path):
    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(RollcastError, match="cannot reach a Dask scheduler"):
            train_fleet("lstm", meters("a"), tmp_path, scheduler=address, **quick)
