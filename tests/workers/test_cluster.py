import re
import socket
from contextlib import closing

import dask
import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from learners.registered import CANDIDATES, SERIES, TABLE
from workers import tasks

import evalspec
from evalspec import EvalspecError
from evalspec.learners.table import SPECIALS
from evalspec.workers import Workers
from evalspec.workers import cluster as cluster_module

MATRIX = np.random.default_rng(0).normal(size=(3000, 40))
SPEC = """
data rows(3000)
let x[1..4] = normal(0, 1)
let y = x1 + x2^2 + normal(0, 1)
let won = bernoulli(1 / (1 + exp(-x1)))
compare y ~ poly(x2, 1..3) vs y ~ forward(x1..x4) by aic, cv(5, repeats = 4)
bootstrap alpha, median from x1, y with reps = 3000
bootstrap coef from won ~ x1 + x2 with reps = 300
"""


def local_cluster(**options):
    return LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options)


@pytest.fixture(scope="module")
def cluster():
    # By default, Dask tries for 30 seconds to fetch a result from a worker that has died.
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "4s"}),
        local_cluster(n_workers=2, threads_per_worker=1, silence_logs="CRITICAL") as started,
    ):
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


def test_every_registered_model_gives_the_same_bytes_on_one_core_two_and_a_cluster(
    cluster, monkeypatch
):
    spec = "\n".join(f"compare {each} by holdout(0.3, repeats = 2)" for each in CANDIDATES)
    for side in (*SERIES, "lag(y)"):
        spec += f"""
            compare y ~ {side} by cv(horizon = 1..2, last = 4) with time = step, period = 4
            forecast 3"""
    written = {*re.findall(r"(\w+)\(", spec), *(f"(x {e} g)" for e in re.findall(r"\|+", spec))}
    assert written >= SPECIALS.keys()
    table = TABLE.assign(step=range(len(TABLE)))
    result, sent = cluster_module.Cluster._result, []

    def counted(self, future):
        sent.append(future.key)
        return result(self, future)

    monkeypatch.setattr(cluster_module.Cluster, "_result", counted)
    found = evalspec.run(spec, table, scheduler=cluster.scheduler_address)

    assert len(sent) >= len(CANDIDATES)
    for jobs in (1, 2):
        assert found.to_json() == evalspec.run(spec, table, jobs=jobs).to_json()


def test_a_report_is_the_same_on_one_core_two_and_a_cluster_that_loses_a_worker(
    cluster, monkeypatch
):
    expected = evalspec.run(SPEC, jobs=1).to_json()
    assert evalspec.run(SPEC, jobs=2).to_json() == expected

    result, killed = cluster_module.Cluster._result, []

    def kill_a_worker_first(self, future):
        if not killed:
            killed.append(next(each.pid for each in cluster.workers.values() if each.pid))
            psutil.Process(killed[0]).kill()
        return result(self, future)

    monkeypatch.setattr(cluster_module.Cluster, "_result", kill_a_worker_first)
    assert evalspec.run(SPEC, scheduler=cluster.scheduler_address).to_json() == expected
    assert killed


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


@pytest.mark.parametrize("address", ["", "tcp://", "tcp://127.0.0.1:port", "nope://127.0.0.1:0"])
def test_a_malformed_address_is_a_clear_error(address):
    with pytest.raises(EvalspecError, match="cannot reach"):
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
