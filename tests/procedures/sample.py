"""The simulated table that `answers.R` wrote, and short ways to run a spec on it."""

from pathlib import Path

import pandas as pd

import evalspec

HERE = Path(__file__).parent
SAMPLE = pd.read_csv(HERE / "sample.csv")


def result(spec, data=SAMPLE, **options):
    return evalspec.run(spec, data=data, jobs=1, **options).results[0]


def estimates(spec, data=SAMPLE):
    return {each.name: each.estimate for each in result(spec, data).coefficients}


def scores(found):
    return [score.value for each in found.candidates for score in each.scores]
