"""Holds `ets()` to R's forecast package on twelve of R's own series. It needs `Rscript`.

python benchmarks/smoothing.py
"""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd

import evalspec


def main() -> None:
    script = Path(__file__).with_suffix(".R")
    answers = json.loads(
        subprocess.run(["Rscript", script], capture_output=True, check=True).stdout
    )
    print(
        "| series | R's form | ours | mean gap | greatest | of upper ends | log-likelihood gained |"
    )
    print("|---|---|---|--:|--:|--:|--:|")
    seconds = []
    for name, r in answers.items():
        frame = pd.DataFrame({"y": r["y"], "t": np.arange(len(r["y"]))})
        start = time.process_time()
        fit, forecast = evalspec.run(
            f"fit y ~ ets() with time = t, period = {r['period']}; forecast 12", data=frame
        ).results
        seconds.append(time.process_time() - start)
        form = next(each.message.split("`")[1] for each in fit.notes if each.code == "ets-form")
        gaps = (forecast.table[["estimate", "upper"]] / np.c_[r["estimate"], r["upper"]] - 1).abs()
        gained = fit.statistics["log_likelihood"] - r["log_likelihood"]
        print(
            f"| {name} | {r['form']} | {form} | {gaps.estimate.mean():.1%} | "
            f"{gaps.estimate.max():.1%} | {gaps.upper.mean():.1%} | {gained:.1f} |"
        )
    theirs = np.median([each["seconds"] for each in answers.values()])
    print(f"\nMedian CPU seconds: {np.median(seconds):.3f}, against R's {theirs:.3f}.")


if __name__ == "__main__":
    main()
