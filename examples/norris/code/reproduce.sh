#!/bin/sh
set -eu
python3 code/fit.py data/Norris.dat > results/metrics.json
