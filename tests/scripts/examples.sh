#!/bin/sh
# SPDX-License-Identifier: MIT
# The examples and the benchmark, on null events. gpu-bundle/run has them on a GPU.
. "$(dirname "$0")/common.sh"

export CUDA_VISIBLE_DEVICES=''
expect 0 "$checksum" run GPUEV_MODE=required examples/overlap --cpu "$scratch/image.pgm"
expect 1 'Remedy' run GPUEV_MODE=required examples/overlap "$scratch/image.pgm"
expect 1 "$scratch/no/image.pgm" run examples/overlap "$scratch/no/image.pgm"
expect 64 'usage' run examples/overlap --gpu

expect 0 ': done, with the result 42' run examples/any-gpu
expect 0 'an NVIDIA GPU: done' run CUDA_VISIBLE_DEVICES=0 GPUEV_DRIVER="$PWD/tests/fake/.libs/libcuda.so.1" examples/any-gpu
expect 0 '100 tokens on the CPU' run examples/decoder
expect 0 'update: done' run examples/watchdog
expect 0 'process_name' run examples/timeline
expect 0 "active: $chains, on the CPU: " run examples/plugin/host examples/plugin/.libs/plugin.so
also 'Remedy'

# With a GPU whose driver refuses PTX.
# shellcheck disable=SC2317 # expect calls it
refused() { run CUDA_VISIBLE_DEVICES=0 GPUEV_DRIVER="$PWD/tests/fake/.libs/libcuda.so.1" CUDA_DISABLE_PTX_JIT=1 "$@"; }
expect 0 "$checksum" refused examples/overlap "$scratch/image.pgm"
also 'because cuModuleLoadData gave'
also_a_time
expect 0 'refused the PTX with CUDA error 223' refused examples/decoder
also '100 tokens on the CPU'
expect 0 "active: $chains, on the CPU: cuModuleLoadData gave" refused examples/plugin/host examples/plugin/.libs/plugin.so
cp "$scratch/output" "$scratch/turns"
expect 1 - grep 'passive, first: .*cuModule' "$scratch/turns"

expect 0 'The GPU cases were not run' run bench/gpuev-bench
also 'gpuev_event_sync'

if [ -x examples/event-loop ]; then
    expect 0 'quick: GPUEV_OK' run examples/event-loop
else
    skip "the event loop example: there is no libuv"
fi
if [ -x examples/coroutine ]; then
    expect 0 'quick: step 2 is done' run examples/coroutine
    also 'slow: step 2 is done'
else
    skip "the coroutine example: it needs libuv and C++20"
fi
if [ -x examples/runtime ]; then
    expect 0 'CPU: ' run examples/runtime
    expect 0 'CPU: ' run examples/runtime-per-thread
else
    skip "the CUDA C++ example: there is no nvcc"
fi
finish
