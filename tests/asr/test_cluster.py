"""Training and decoding on a real Dask scheduler with two worker processes, all on loopback."""

import contextlib
import functools
import json
import subprocess
import sys
import time

import numpy as np
import pytest
from folders import contents
from toys import write_corpus

from asr._support.parallel import open_workers


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, the workers' processes, and a function that starts another."""
    record, dask = tmp_path / "scheduler.json", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard", "--scheduler-file", record]
    with contextlib.ExitStack() as stack:

        def start(*words):
            process = stack.enter_context(
                subprocess.Popen([*dask, *words, *local], stderr=subprocess.DEVNULL, cwd=tmp_path)
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        start_worker = functools.partial(start, "worker", "--nthreads", "1", "--no-nanny")
        workers = [start_worker(), start_worker()]
        for _ in range(600):
            with contextlib.suppress(OSError, ValueError):
                address = json.loads(record.read_text())["address"]
                break
            time.sleep(0.1)
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers, start_worker


def test_a_cluster_gives_the_same_model_and_words_even_if_a_worker_dies(cluster, tmp_path, run_asr):
    address, workers, _ = cluster
    corpus = write_corpus(tmp_path / "corpus", count=400)
    assert run_asr("train", corpus, "--output", tmp_path / "local").exit_code == 0
    decode = "decode", corpus, "--model", tmp_path / "local", "--format", "json"
    assert run_asr(*decode, "--scheduler", address).stdout == run_asr(*decode).stdout != ""

    command = [sys.executable, "-m", "asr", "train", corpus, "--output", tmp_path / "remote", "--scheduler", address]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Step 27"))
        time.sleep(0.05)  # into the next step's work
        workers[0].kill()
        log = process.stderr.read()
    assert process.returncode == 0, log
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")


def test_the_bytes_that_reach_the_client_do_not_grow_with_the_shards(cluster):
    from distributed import Client

    def sent(dask_worker):
        return sum(each["total"] for each in dask_worker.transfer_outgoing_log if each["who"] is None)

    def sums(seed):
        return np.random.default_rng(seed).random(100_000, np.float32)

    received = []
    with open_workers(scheduler=cluster[0]) as remote, open_workers(1) as local, Client(cluster[0]) as client:
        for shards in 5, 50:
            np.testing.assert_array_equal(*(each.sum(sums, range(shards), np.add) for each in (remote, local)))
            received.append(sum(client.run(sent).values()))
    assert np.diff([0, *received]) == pytest.approx([400_000, 400_000], rel=0.01)


def test_a_cluster_decodes_with_the_network(cluster, run_asr, sample, said):
    decode = "decode", sample, "--scorer", "hybrid", "--format", "json"
    remote = run_asr(*decode, "--scheduler", cluster[0]).stdout
    assert remote == run_asr(*decode).stdout and json.loads(remote)["text"] == said


def test_arrays_arrive_aligned_even_after_every_worker_has_died(cluster):
    address, workers, start_worker = cluster
    arrays = [np.zeros(size, kind) for size in (1, 20_001, 20_002) for kind in (np.uint8, np.float32)]

    def items():
        yield from range(20)
        for worker in workers:
            worker.kill()
        start_worker()
        yield from range(20, 30)

    with open_workers(scheduler=address) as remote:
        results = list(remote.map(lambda item: (item, all(array.flags.aligned for array in arrays)), items()))
    assert results == [(item, True) for item in range(30)]


def test_an_address_with_no_scheduler_is_named(toy_corpus, tmp_path, run_asr, monkeypatch):
    monkeypatch.setattr("asr._support.parallel._CONNECT_SECONDS", 0.2)
    result = run_asr("train", toy_corpus, "--output", tmp_path, "--scheduler", "tcp://127.0.0.1:1")
    assert result.exit_code == 1 and "127.0.0.1:1: no Dask scheduler" in result.stderr
