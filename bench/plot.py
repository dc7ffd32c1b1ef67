#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Plot wake latency against CPU use: gpuev-bench --json | plot.py latency.png"""

import json
import sys

from matplotlib.figure import Figure


CASES = ["steady 200 us", "steady 1 ms", "cycle of 0.3, 2, 0.8 ms", "1 ms +-50%", "steady 20 ms"]
METHODS = {
    "spinning sync": "spinning sync",
    "blocking sync": "blocking sync",
    "query, usleep(50)": "query, usleep(50)",
    "host function, eventfd": "host function, eventfd",
    "wait, new event": "gpuev_event_wait",
    "frugal, new event": "the same, GPUEV_FRUGAL",
    "gpuev_queue, epoll": "gpuev_queue, epoll",
}


def main(path: str) -> None:
    report = json.load(sys.stdin)
    rows = [row for row in report["rows"] if row["case"] in CASES and row["method"] in METHODS]
    if not rows:
        sys.exit("plot.py: the report has no wake latencies; run the benchmark on a GPU")
    cases, methods = CASES, list(METHODS)

    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for row in rows:
        colour, marker = f"C{methods.index(row['method'])}", "os^DP"[cases.index(row["case"])]
        axes.scatter(row["cpu_percent"], row["median"], color=colour, marker=marker, s=55)
    for index, method in enumerate(methods):
        axes.plot([], [], color=f"C{index}", linewidth=7, label=METHODS[method])
    for case, marker in zip(cases, "os^DP"):
        label = case.replace("+-", "±").replace(" us", " µs")
        axes.scatter([], [], color="grey", marker=marker, label=label)
    axes.set(xscale="log", yscale="log", xlabel="CPU use (% of a core)")
    axes.set(ylabel="median wake latency (µs)", title=f"{report['device']}: lower left is better")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
