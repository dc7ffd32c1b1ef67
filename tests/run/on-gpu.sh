#!/bin/sh
# SPDX-License-Identifier: MIT
# gpuev-run and gpuev-cudart on the real driver. It is paced.sh in the GPU bundle, whose script runs it.
cd "$(dirname "$0")" || exit 1
# shellcheck source=../scripts/common.sh
. ./common.sh
export LD_LIBRARY_PATH="$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

# has_slept COMMAND...: the program finishes, and its one report has waits that were partly slept.
has_slept() {
    show 0 '5 kernels finished' "$@"
    lines 1 ' s, and slept for '
    lines 0 'slept for 0.000 s'
    lines 1 'gpuev: '
}

expect 0 '5 kernels finished' ./gpuev-run ./waiter start wait
lines 1 ''
has_slept ./gpuev-run --report ./waiter start wait
has_slept ./gpuev-run --report --frugal ./waiter start wait fork
has_slept env GPUEV_REPORT=1 ./waiter-linked start wait fork
has_slept env GPUEV_REPORT=1 ./waiter-linked fork start wait
has_slept ./gpuev-run --report ./waiter-linked start wait
expect 0 - env GPUEV_REPORT=1 ./waiter-linked

show 0 'has stopped waiting' ./gpuev-run --warn-after 0.5 ./waiter start wait linger
lines 1 ' has waited 0.5'
show 134 ' s for the GPU; aborting' ./gpuev-run --abort-after 0.5 ./waiter start hang-in-thread

if [ -x kernels ]; then
    has_slept ./gpuev-run --report ./kernels
    has_slept env GPUEV_REPORT=1 ./kernels-linked
    show 0 '0 kernels finished: cudaErrorNoDevice' env CUDA_VISIBLE_DEVICES= ./gpuev-run --report ./kernels
else
    skip "the programs on the CUDA runtime were not built"
fi

# beside TOOL TEXT REPORT: the tool prints the text in both nestings, and we print the report.
beside() {
    if ! command -v "$1" >/dev/null; then
        skip "there is no $1"
    elif ! "$1" ./waiter start wait >"$scratch/output" 2>&1; then
        skip "$1 does not work here even alone: $(grep -m 1 -i error "$scratch/output")"
    else
        show 0 "$2" "$1" ./gpuev-run --report ./waiter start wait
        also '5 kernels finished'
        lines 1 "$3"
        show 0 "$2" ./gpuev-run --report "$1" ./waiter start wait
        also '5 kernels finished'
        lines 1 "$3"
    fi
}
beside compute-sanitizer 'ERROR SUMMARY: 0 errors' ']: paced'
beside ncu 'Profiling "work"' 'not paced: Nsight Compute'
finish
