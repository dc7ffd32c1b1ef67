#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs the tests, the tools and the examples on this host's GPU, and fails if there is none.
# With the argument "hip", that is an AMD GPU, and ROCm's lib folder must be in the library path.
# The benchmarks are separate: LD_LIBRARY_PATH=lib ./gpuev-bench
cd "$(dirname "$0")" || exit 1
. ./common.sh
export LD_LIBRARY_PATH="$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

if [ "${1-}" = hip ]; then
    show 0 'selftest: passed' ./gpuev-info --hip --selftest
    show 0 'an AMD GPU: done' env GPUEV_DRIVER=/absent ./any-gpu
    suite env TEST_KERNEL="$scratch/kernel" ./suite-hip require-gpu
    finish
fi

show 0 'selftest: passed' ./gpuev-info --selftest
show 0 'an NVIDIA GPU: done' ./any-gpu
show 0 "$checksum" ./overlap "$scratch/image.pgm"
also 'state:    ready'
also_a_time
show 0 "$checksum" env CUDA_VISIBLE_DEVICES= ./overlap "$scratch/image.pgm"
also 'state:    no-device'
show 0 '100 tokens on the GPU' ./decoder
show 0 'all-reduce is late: the timeout of 100000000 ns passed, and the work on stream' ./watchdog
also 'update: done'
show 0 "passive, first: $chains, on the CPU" ./host ./plugin.so
also "active: $chains, on the GPU"
also "passive, later: $chains, on the GPU"
# The driver refuses only PTX that is not in its cache.
# shellcheck disable=SC2317 # show calls it
no_ptx() { env CUDA_DISABLE_PTX_JIT=1 CUDA_CACHE_PATH="$scratch/empty" "$@"; }
show 0 "active: $chains, on the CPU: cuModuleLoadData" no_ptx ./host ./plugin.so
show 0 "$checksum" no_ptx ./overlap "$scratch/image.pgm"
also 'because cuModuleLoadData'

if [ -x event-loop ]; then
    show 0 'slow: GPUEV_OK' ./event-loop
else
    skip "the event loop example was not built"
fi
if [ -x coroutine ]; then
    show 0 'slow: step 2 is done' ./coroutine
    cp "$scratch/output" "$scratch/order"
    expect 0 'quick: step 2 is done' sed -n 2p "$scratch/order"
else
    skip "the coroutine example was not built"
fi
for program in runtime runtime-per-thread; do
    if [ -x $program ]; then
        on_cpu=$(CUDA_VISIBLE_DEVICES='' ./$program | sed 's/CPU/GPU/')
        show 0 "$(echo "$on_cpu" | head -n 1)" ./$program
        also "$(echo "$on_cpu" | tail -n 1)"
    else
        skip "$program was not built"
    fi
done
if command -v python3 >/dev/null; then
    show 0 '6 records, 9 linked waits' sh -c './timeline | python3 timeline.py'
else
    skip "the timeline's check: there is no Python"
fi

suite ./paced.sh

suite ./suite require-gpu
for program in suite-cxx suite-coro; do
    if [ -x $program ]; then
        suite ./$program require-gpu
    else
        skip "$program was not built"
    fi
done
finish
