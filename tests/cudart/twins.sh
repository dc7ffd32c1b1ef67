#!/bin/sh
# SPDX-License-Identifier: MIT
# gpuev-cudart on the real runtime: with no GPU, and on one if this host has it.
. "$(dirname "$0")/../scripts/common.sh"

if [ ! -x tests/cudart/cudart-compare ]; then
    skip "gpuev-cudart on the real runtime: there is no nvcc"
    finish
fi
suite tests/cudart/cudart-compare no-gpu
if tests/cudart/twin-legacy-plain gpu; then
    suite tests/cudart/cudart-compare gpu
else
    skip "gpuev-cudart on a GPU: there is none"
fi
finish
