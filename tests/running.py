"""Runs specs as a user would, and reads what came of them."""

import numpy as np
import pandas as pd
import pytest

import evalspec


def random_table(names, rows=30, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, len(names)))
    return pd.DataFrame(values, columns=list(names))


def last(spec, data=None, **options):
    return evalspec.run(spec, data, jobs=1, **options).results[-1]


def refusal(spec, data=None):
    with pytest.raises(evalspec.EvalspecError) as caught:
        evalspec.run(spec, data, jobs=1)
    return caught.value


def advice(spec, data=None):
    """The message and the hint, without the quoted line of the spec."""
    error = refusal(spec, data)
    return f"{error.message} => {error.hint}"


def names(result):
    return [each.name for each in result.coefficients]


def estimates(result):
    return [each.estimate for each in result.coefficients]


def notes(result, code):
    return " ".join(each.message for each in result.notes if each.code == code)


def values(expression, table, before="", clause=""):
    """A `let`'s value in each row, as the prediction of a model that is only that offset."""
    table = table.assign(response=np.arange(len(table)) ** 2.5)
    spec = f"{before}\nlet value = {expression}\nfit response ~ 0 + offset(value) {clause}"
    return last(spec, table).predict(table).to_numpy()


def least_squares(y, *columns):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), *columns]), y)[0]
