# SPDX-License-Identifier: MIT
"""Says whether gpuev gets a GPU here, and if not, why. The exit status is 0 if it does."""

import argparse
import sys

import gpuev

parser = argparse.ArgumentParser(prog="python -m gpuev", description=__doc__)
parser.add_argument("--version", action="version", version=gpuev.__version__)
parser.parse_args()

found = 0
for name, hip in ("NVIDIA", False), ("AMD", True):
    count = gpuev.device_count(hip=hip)
    found += count
    print(f"{name}: {count} usable. {gpuev.describe(hip=hip)}")
sys.exit(0 if found else 1)
