import socket
from contextlib import closing

import numpy as np
import pytest
from distributed import LocalCluster
from workers import tasks

from evalspec import EvalspecError
from evalspec.engine import cluster as cluster_module
from evalspec.engine.workers import Workers

MATRIX = np.random.default_rng(0).normal(size=(3000, 40))


def local_cluster(**options):
    return LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options)


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(n_workers=2, threads_per_worker=1, silence_logs="CRITICAL") as started:
        yield started


@pytest.fixture
def remote(cluster):
    with closing(Workers(None, cluster.scheduler_address)) as workers:
        yield workers


def test_a_cluster_gives_the_same_bytes_even_when_a_worker_dies(remote, tmp_path):
    expected = list(Workers(1).map(tasks.noisy_product, MATRIX, range(30), ""))

    found = list(remote.map(tasks.die_once, (MATRIX, tmp_path / "died"), range(30), ""))

    assert (tmp_path / "died").exists()
    assert found == expected


def test_a_table_travels_once_however_many_jobs_use_it(remote, monkeypatch):
    client, sent = remote._pool._client, []
    submit = client.submit

    def counting(function, *arguments, **options):
        sent.extend(len(each) for each in arguments if isinstance(each, bytes))
        return submit(function, *arguments, **options)

    monkeypatch.setattr(client, "submit", counting)
    for _ in range(3):
        list(remote.map(tasks.noisy_product, MATRIX.copy(), range(5), ""))

    assert MATRIX.nbytes < sum(sent) < 1.1 * MATRIX.nbytes


def test_an_error_on_a_worker_arrives_as_it_was_raised(remote):
    with pytest.raises(LookupError) as raised:
        list(remote.map(tasks.fail_at, (1, [2]), [(0, [1]), (1, [2])], ""))

    assert raised.value.args == ("chunk", (1, [2]))


def test_a_scheduler_that_is_not_there_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"

    with pytest.raises(EvalspecError, match=f"cannot reach a scheduler at `{address}`"):
        Workers(None, address)


def test_a_scheduler_with_no_workers_or_that_stops_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster_module, "WORKER_WAIT_SECONDS", 0.1)
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 1)
    with local_cluster(n_workers=0, processes=True, silence_logs="CRITICAL") as empty:
        workers = Workers(None, empty.scheduler_address)
        with pytest.raises(EvalspecError, match="has no workers"):
            list(workers.map(tasks.nap, 0, range(2), ""))

    with closing(workers), pytest.raises(EvalspecError, match="lost the scheduler"):
        list(workers.map(tasks.nap, 0, range(2), ""))
