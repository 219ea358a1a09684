"""A program that calls evalspec finds its process as it left it."""

import csv
import gc
import pickle
import subprocess
import sys
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import pytest
from tables_for_models import simulated
from threadpoolctl import threadpool_limits
from workers.tasks import blas_threads

import evalspec
from evalspec.expressions import tree
from evalspec.host import ignoring_warnings, room_to_recurse
from evalspec.workers import Workers, one_blas_thread


@contextmanager
def overlapping(hold):
    """Two threads enter `hold` in turn. The first has left in the body, and both after it."""
    first, second = hold(), hold()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        try:
            yield other
        finally:
            other.submit(second.__exit__, None, None, None).result()


@pytest.fixture
def usual_recursion_limit():
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    yield
    sys.setrecursionlimit(before)


def test_the_room_to_recurse_lasts_until_the_last_thread_leaves(usual_recursion_limit):
    with overlapping(room_to_recurse):
        assert sys.getrecursionlimit() > 1000
    assert sys.getrecursionlimit() == 1000


@pytest.mark.parametrize(
    ("first", "step"), [("x", "{} + 1"), ("x - mean(x)", "{} + 1"), ("x", "{}")]
)
def test_the_deepest_expressions_predict_and_render_after_the_run(
    usual_recursion_limit, first, step
):
    table, steps = simulated(n=60), 2990 if step == "{}" else 1490
    lets = [f"let a{i + 1} = {step.format(f'a{i}')}" for i in range(steps)]
    nested = "abs(" * 95 + "z" + ")" * 95
    statements = [f"fit y ~ a{steps}", f"compare y ~ a{steps} + {nested} by cv(3)"]

    report = evalspec.run("\n".join([f"let a0 = {first}", *lets, *statements]), table, jobs=1)

    assert sys.getrecursionlimit() == 1000
    plain = evalspec.run("fit y ~ x; fit y ~ x + abs(z)", table)
    for deep, shallow in zip(report.results, plain.results, strict=True):
        expected = shallow.predict(table).to_numpy()
        assert deep.predict(table).to_numpy() == pytest.approx(expected)
        assert deep.model.fittedvalues.to_numpy() == pytest.approx(expected)
    assert f"a{steps}" in report.to_html() and f"a{steps}" in report.to_json()
    assert sys.getrecursionlimit() == 1000


def test_the_deepest_expression_pickles_within_the_usual_limit(usual_recursion_limit):
    deep = tree.Constant(1.0)
    for _ in range(3000):
        deep = tree.Apply("abs", parts=(deep,))

    loaded = pickle.loads(pickle.dumps(deep))

    assert [each.key for each in tree.nodes_in([loaded])] == [
        each.key for each in tree.nodes_in([deep])
    ]


def test_blas_keeps_one_thread_until_the_last_thread_leaves_and_then_has_its_own():
    blas_threads(None, None)  # Loads SciPy's.
    with threadpool_limits(2):
        before = blas_threads(None, None)
        with overlapping(one_blas_thread) as other:
            assert other.submit(blas_threads, None, None).result() == {1}
        assert blas_threads(None, None) == before


def test_results_that_are_left_unread_do_not_hold_blas():
    blas_threads(None, None)
    with threadpool_limits(2):
        before = blas_threads(None, None)
        # As when an error's traceback keeps the frame that was reading them.
        results = Workers(1).map(blas_threads, None, range(3), "")
        assert next(results) == {1}
        assert blas_threads(None, None) == before


def test_runs_in_several_threads_agree_and_leave_every_setting(usual_recursion_limit, tmp_path):
    simulated(n=300).to_csv(file := tmp_path / "t.csv", index=False)

    def report(_):
        return evalspec.run("bootstrap coef from event ~ x + z with reps = 400", file).to_json()

    def settings():
        limits = sys.getrecursionlimit(), csv.field_size_limit()
        return limits, blas_threads(None, None), list(warnings.filters)

    expected = report(None)
    with threadpool_limits(2), ThreadPoolExecutor(4) as threads:
        before = settings()
        assert set(threads.map(report, range(12))) == {expected}
        assert settings() == before


@pytest.mark.parametrize("ending", ["", '4,"never closed\n5,a\n'])
def test_a_long_cell_is_read_and_the_csv_limit_is_given_back(tmp_path, ending):
    (file := tmp_path / "t.csv").write_text(f"y,note\n1,{'a' * 2000}\n2,b\n4,c\n{ending}")
    before = csv.field_size_limit(1000)
    try:
        with pytest.raises(evalspec.EvalspecError) if ending else nullcontext():
            assert evalspec.run("fit y ~ 1", file).results[0].rows_used == 3
        assert csv.field_size_limit() == 1000
    finally:
        csv.field_size_limit(before)


def test_warnings_are_ignored_only_in_the_thread_and_for_the_time_that_asks():
    with warnings.catch_warnings(record=True, action="always") as seen:
        before = list(warnings.filters)
        with overlapping(lambda: ignoring_warnings("known")) as other:
            other.submit(warnings.warn, "known, and ignored").result()
            other.submit(warnings.warn, "another").result()
            warnings.warn("known, in the host's thread", stacklevel=1)
        assert warnings.filters == before

    assert [str(each.message) for each in seen] == ["another", "known, in the host's thread"]


def test_a_first_report_leaves_the_random_streams_and_matplotlibs_settings():
    script = """
import pickle, random, matplotlib, numpy, evalspec
def state():
    return pickle.dumps((random.getstate(), numpy.random.get_state())), matplotlib.rcParams.copy()
matplotlib.use("agg")
matplotlib.rcParams["font.size"] = 31
before = state()
report = evalspec.run("data rows(40); let x = normal(0, 1); let y = x + normal(0, 1); fit y ~ x")
assert "<svg" in report.to_html() and report.to_text() and report.to_markdown()
print([now == then for now, then in zip(state(), before)])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (done.stdout, done.stderr) == ("[True, True]\n", "")


def test_editing_a_frame_after_a_run_does_not_reach_the_result():
    """pandas 2 has no copy-on-write, so it is there that this can fail."""
    spec, edited, new = "fit y ~ x + kind; compare y ~ x * z by cv(3)", simulated(), simulated()
    report, expected = evalspec.run(spec, edited), evalspec.run(spec, simulated())

    edited.loc[:, ["x", "y", "z"]] = 0.0

    assert report.to_json() == expected.to_json()
    for found, wanted in zip(report.results, expected.results, strict=True):
        assert found.predict(new).equals(wanted.predict(new))
        assert found.model.params.equals(wanted.model.params)


@pytest.mark.parametrize("terms", ["x", "s(x)", "x + (1 | kind)", "x + absorb(kind)"])
def test_a_dropped_fit_does_not_wait_for_the_collector(terms):
    """Else a loop of large fits would hold all their matrices."""
    gc.disable()
    try:
        fit = weakref.ref(evalspec.run(f"fit y ~ {terms}", simulated()).results[0].final.fit)
        assert fit() is None
    finally:
        gc.enable()


def test_parsing_leaves_the_collector_running_even_after_a_mistake():
    with pytest.raises(evalspec.EvalspecError):
        evalspec.run("fit y ~ ~")
    assert gc.isenabled()
