"""A program that calls evalspec finds its process as it left it."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from tables_for_models import simulated
from threadpoolctl import threadpool_limits
from workers.tasks import blas_threads

import evalspec
from evalspec.host import room_to_recurse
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
