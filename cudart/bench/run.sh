#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs the programs that lie beside it three times, in turn, and prints the median of each figure.
set -eu
cd "$(dirname "$0")"
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

for run in 1 2 3; do
    ./rounds-plain >"$out/plain-$run"
    ./rounds-plain blocking >"$out/blocking-$run"
    ./rounds-wrapped >"$out/wrapped-$run"
done

cd "$out"
awk -F '\t' '
    function median(way, row, column,    a, b, c) {
        a = figure[way "-1", row, column]; b = figure[way "-2", row, column]
        c = figure[way "-3", row, column]
        return (a - b) * (c - a) >= 0 ? a : (b - a) * (c - b) >= 0 ? b : c
    }
    function cell(way, row) {
        return sprintf("%7.1f %7.0f %5.1f %6.3f", median(way, row, 3), median(way, row, 4),
            median(way, row, 5), median(way, row, 3) / median("plain", row, 3))
    }
    { kernel_us[FNR] = $1; name[FNR] = $2; for (i = 3; i <= 5; i++) figure[FILENAME, FNR, i] = $i }
    END {
        print "Each group: the mean and the worst round in us, CPU %, and the time over the plain one."
        printf "%6s %-22s | %-28s | %-28s | %-28s | %s\n", "kernel", "wait", "plain", "blocking flag",
            "gpuev-cudart", "target"
        for (row = 1; row in name; row++) {
            plain = median("plain", row, 3); wrapped = median("wrapped", row, 3)
            long = kernel_us[row] >= 1000
            # A reduction waits twice: for its kernel, and for its result.
            more_us = name[row] ~ /thrust/ ? 10 : 5
            met = long ? wrapped <= 1.025 * plain && median("wrapped", row, 5) <= 12 : wrapped <= plain + more_us
            printf "%6d %-22s | %s | %s | %s | %s: %s\n", kernel_us[row], name[row], cell("plain", row),
                cell("blocking", row), cell("wrapped", row), long ? "+2.5%, 12% CPU" : "+" more_us " us",
                met ? "met" : "MISSED"
        }
    }' plain-? blocking-? wrapped-?
