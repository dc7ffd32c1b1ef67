#!/bin/sh
# SPDX-License-Identifier: MIT
# The tool and the demo, on any system, with the GPU hidden.
. "$(dirname "$0")/common.sh"

# Where libtool wraps a program in a script, a TEST_WRAPPER needs the program itself.
built() {
    inner=$(dirname "$1")/.libs/$(basename "$1")$EXEEXT
    if [ -n "${TEST_WRAPPER-}" ] && [ -f "$inner" ]; then echo "$inner"; else echo "$1$EXEEXT"; fi
}
export LD_LIBRARY_PATH="$PWD/.libs" WINEPATH="$PWD/.libs" CUDA_VISIBLE_DEVICES=-1

expect 1 'remedy: ' run "$(built tools/gpuev-info)"
expect 1 '"state": "disabled"' run GPUEV_MODE=off "$(built tools/gpuev-info)" --json
expect 0 "$checksum" run "$(built examples/overlap)" "$scratch/image.pgm"
also '0 on the GPU, 768 on the CPU'
also_a_time
expect 0 786448 wc -c "$scratch/image.pgm"
finish
