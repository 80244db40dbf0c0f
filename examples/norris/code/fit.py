"""Fits y = b0 + b1 x to NIST's Norris data by least squares, and prints the metrics."""

import json
import math
import statistics
import sys
from pathlib import Path

FIRST_DATA_LINE = 61

lines = Path(sys.argv[1]).read_text().splitlines()[FIRST_DATA_LINE - 1 :]
ys, xs = zip(*(map(float, line.split()) for line in lines if line.strip()), strict=True)
n = len(xs)

b1, b0 = statistics.linear_regression(xs, ys)
residual_squares = math.fsum((y - b0 - b1 * x) ** 2 for x, y in zip(xs, ys, strict=True))
residual_sd = math.sqrt(residual_squares / (n - 2))
x_squares = statistics.pvariance(xs) * n

metrics = {
    "observations": n,
    "b0": b0,
    "b0_sd": residual_sd * math.sqrt(1 / n + statistics.fmean(xs) ** 2 / x_squares),
    "b1": b1,
    "b1_sd": residual_sd / math.sqrt(x_squares),
    "residual_sd": residual_sd,
    "r_squared": 1 - residual_squares / (statistics.pvariance(ys) * n),
}
print(json.dumps({"metrics": metrics}, indent=2))
