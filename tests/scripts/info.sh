#!/bin/sh
# SPDX-License-Identifier: MIT
# gpuev-info, and the parts of the search that need a new process.
. "$(dirname "$0")/common.sh"

fake=$PWD/tests/fake/.libs stub=$PWD/tests/fake/stub/.libs
unset CUDA_VISIBLE_DEVICES

# info [VARIABLE=VALUE...] -- [ARGUMENT...], with $folder first in the library path.
folder=$fake
info() {
    for word; do
        shift
        [ "$word" != -- ] || word=tools/.libs/gpuev-info
        set -- "$@" "$word"
    done
    run LD_LIBRARY_PATH="$folder:$PWD/.libs" "$@"
}

expect 0 'state:    ready' info --
also "driver:   $fake/libcuda.so.1"
also 'version:  CUDA 13.0'
also 'device 1: Fake GPU'
expect 0 'selftest: passed' info -- --selftest
wsl="FORWARD_TO=$fake/libcuda.so.1 GPUEV_DRIVER=$PWD/tests/fake/forwarder/.libs/libcuda.so.1"
# shellcheck disable=SC2086 # the variables are meant to split
expect 0 'selftest: passed' info $wsl -- --selftest
# With no capture modes, nothing shows that the two are one driver.
LC_ALL=C sed 's/cuThreadExchange/__ThreadExchange/g' tests/fake/forwarder/.libs/libcuda.so.1 >"$scratch/old.so"
expect 2 'a second copy' info FORWARD_TO="$fake/libcuda.so.1" GPUEV_DRIVER="$scratch/old.so" -- --selftest
expect 0 'lacks:    interprocess' info FAKE_CUDA_ONE_SHARES=1 --
expect 0 '"error": null, "missing_features": []},' info FAKE_CUDA_ONE_SHARES=1 -- --json
also '"error": null, "missing_features": ["interprocess"]}'
expect 0 'hip:      bad-driver: GPUEV_HIP_RUNTIME names /none' info GPUEV_HIP_RUNTIME=/none --
expect 2 'state:    bad-driver' info GPUEV_HIP_RUNTIME=/none -- --hip
expect 1 '"hip": {"state": "disabled", "cause": "GPUEV_MODE is off"' info GPUEV_MODE=off -- --json
expect 0 - info -- --quiet
expect 1 'uninitialized' info -- --passive
expect 1 'disabled' info GPUEV_MODE=off --
expect 1 'remedy:   check CUDA_VISIBLE_DEVICES' info CUDA_VISIBLE_DEVICES= --
expect 1 '"driver_code": 34' info FAKE_CUDA_INIT=34 -- --json
expect 2 'nvidia_uvm' info FAKE_CUDA_INIT=999 --
expect 2 'uvm_disable_hmm=1' info FAKE_CUDA_INIT=3 --
expect 2 'had not started after 0.300 s' info FAKE_CUDA_INIT=hang -- --timeout 0.3
expect 2 '"state": "init-failed"' info FAKE_CUDA_INIT=crash -- --json
expect 2 'gave up' info FAKE_CUDA_BROKEN=hang -- --selftest --timeout=0.5
for seconds in 0 -1 soon 1e9 nan; do
    expect 64 'a number of seconds' info -- --timeout $seconds
done
expect 2 'GPUEV_MODE is "maybe"' info GPUEV_MODE=maybe --
expect 2 'too long' info GPUEV_DRIVER="/$(printf '%05000d' 0)" --
expect 2 'cuEventRecord failed' info FAKE_CUDA_BROKEN=1 -- --selftest
expect 0 'ready' info FAKE_CUDA_BROKEN=1 --
expect 0 'Exit status' info -- --help
expect 0 'gpuev-info 0.' info -- --version
expect 64 'usage:' info -- --nonsense
expect 64 "unexpected argument 'extra'" info -- extra

# shellcheck disable=SC2317 # expect calls it
to_full_disk() { info -- >/dev/full; }
expect 2 'cannot write' to_full_disk

# Paths and names stay text, whatever is in them.
folder=$scratch/$(printf 'a "b\\ \303\251\t\377. Remedy x')
mkdir "$folder"
cp "$fake/libcuda.so.1" "$folder"
expect 0 '/a \"b\\ é\u0009\ufffd. Remedy x/libcuda.so.1"' \
    info FAKE_CUDA_NAME="$(printf '"},\n\033[0m\355\240\200\300\257')" -- --json
also '"name": "\"},\u000a\u001b[0m\ufffd\ufffd\ufffd\ufffd\ufffd"'

folder=$scratch
LC_ALL=C sed 's/cuCtxGetId/__CtxGetId/g' "$fake/libcuda.so.1" >"$folder/libcuda.so.1"
expect 0 '"missing_features": ["reset-guard"]' info -- --json
LC_ALL=C sed 's/cuEventQuery/__EventQuery/g' "$fake/libcuda.so.1" >"$folder/libcuda.so.1"
expect 2 'lacks the required symbol cuEventQuery' info --
rm "$folder/libcuda.so.1"

if info -- --passive | grep -q no-driver; then
    expect 1 'remedy:   install the NVIDIA driver' info --
    cp "$stub/libcuda.so.1" "$folder/libcuda.so"
    expect 1 'state:    stub' info --
    : >"$folder/libcuda.so.1"
    expect 2 'an empty file' info --
    cp "$fake/libcuda.so.1" "$folder/libcuda.so"
    expect 0 "$folder/libcuda.so" info --
    cp "$stub/libcuda.so.1" "$folder/libcuda.so.1"
    expect 0 'ready' info --

    # The dynamic linker stops at the first file of the name.
    rm "$folder/libcuda.so"
    expect 0 "$fake/libcuda.so.1" run LD_LIBRARY_PATH="$folder::$fake:$PWD/.libs" tools/.libs/gpuev-info
    : >"$folder/libcuda.so.1"
    expect 0 "$fake/libcuda.so.1" run LD_LIBRARY_PATH="$folder:$fake:$PWD/.libs" tools/.libs/gpuev-info
    cp "$stub/libcuda.so.1" "$folder/libcuda.so.1"
    expect 1 '"driver_code": -1' info FAKE_STUB_CODE=-1 -- --json
    also '"state": "stub"'
else
    skip "the end of the search: this host has an NVIDIA driver"
fi

if [ -f "${CUDA_DIR-}/lib64/stubs/libcuda.so" ]; then
    expect 1 'state:    stub' info GPUEV_DRIVER="$CUDA_DIR/lib64/stubs/libcuda.so" --
else
    skip "NVIDIA's stub: there is no CUDA toolkit"
fi
finish
