"""A small project for the tests of pages: a table on which a known model wins."""

import numpy as np

SPEC = """\
data "curve.csv"
compare y ~ poly(x, 1..2) by bic
expect best == "poly(x, 2)"
"""
PAGE = f"# Curve\n\n```eval\n{SPEC}```\n\nIts BIC is `eval round(bic, 1)`.\n"


def write_curve(path, bend=1.0, seed=0):
    """Gives the quadratic's BIC, by its formula. Without a bend, the line wins."""
    x = np.linspace(-2, 2, 60)
    y = x + bend * x**2 + np.random.default_rng(seed).normal(size=60)
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.c_[x, y], delimiter=",", header="x,y", comments="")
    rss = np.sum((y - np.polyval(np.polyfit(x, y, 2), x)) ** 2)
    return f"{60 * (np.log(2 * np.pi * rss / 60) + 1) + 3 * np.log(60):.1f}"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path
