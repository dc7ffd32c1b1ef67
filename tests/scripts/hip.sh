#!/bin/sh
# SPDX-License-Identifier: MIT
# AMD's real runtime, from each prefix in HIP_RUNTIMES: with no device, and over the simulated one.
. "$(dirname "$0")/common.sh"

if [ -z "$HIP_RUNTIMES" ]; then
    skip "the HIP tests: there is no HIP runtime; configure with --with-hip=PREFIX"
    finish
fi
"$(dirname "$0")/../hip/sim/topology.sh" "$scratch/topology"
unset ROCM_PATH
# The first runtime compiles the kernel for all: the compiler in conda-forge's 6.0.2 aborts.
export LD_LIBRARY_PATH="$PWD/.libs" TEST_KERNEL="$scratch/kernel" TEST_FORWARDER="$scratch/libamdhip64-forwarder.so"
info=tools/.libs/gpuev-info

for prefix in $(echo "$HIP_RUNTIMES" | tr : ' '); do
    echo "HIP runtime: $(basename "$(realpath "$prefix"/lib/libamdhip64.so.[67])")"
    if [ -e /dev/kfd ]; then
        skip "the runtime with no device: this host has AMD's kernel driver"
    else
        expect 1 'state:    no-device' run ROCM_PATH="$prefix" $info --hip
        also '/dev/kfd'
        also "$prefix/lib/libamdhip64.so"
        expect 1 'hip:      no-device' run ROCM_PATH="$prefix" $info
        expect 0 'the CPU: done' run ROCM_PATH="$prefix" examples/any-gpu
    fi

    simulated="LD_PRELOAD=$PWD/tests/hip/.libs/sim.so KFD_TOPOLOGY=$scratch/topology HSA_ENABLE_SDMA=0
        LD_LIBRARY_PATH=$prefix/lib:$PWD/.libs"
    # A library that forwards to the runtime, and claims another version.
    echo 'int hipRuntimeGetVersion(int *version) { *version = 70226015; return 0; }' |
        cc -shared -fPIC -xc - -xnone -Wl,--no-as-needed "$prefix"/lib/libamdhip64.so.[67] -o "$TEST_FORWARDER"
    # shellcheck disable=SC2086 # the variables are meant to split
    {
        expect 0 'selftest: passed' run $simulated $info --hip --selftest
        also 'version:  HIP '
        expect 1 '"hip": {"state": "ready", "cause": null' run $simulated $info --json
        expect 0 'an AMD GPU: done' run $simulated examples/any-gpu
        suite $simulated tests/suite-hip require-gpu
    }
done
finish
