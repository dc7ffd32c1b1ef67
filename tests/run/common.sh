# SPDX-License-Identifier: MIT
# shellcheck shell=sh disable=SC2034
# What the tests of gpuev-run and gpuev-cudart share. Their driver is the fake, and it spins.
. "$(dirname "$0")/../scripts/common.sh"

build=$(pwd -P)
launcher=$build/run/gpuev-run library=$build/run/libgpuev-run.so
export LD_LIBRARY_PATH="$build/tests/fake/.libs" FAKE_CUDA_WAITS=spin
unset CUDA_VISIBLE_DEVICES

# What the report says after a program that has waited, and after one that has not.
if ! readelf -h "$library" | grep -Eq 'Machine:.*(X86-64|AArch64)'; then
    paced='not paced: ' frugal=$paced waited=$paced idle=$paced
else
    paced=']: paced' frugal=']: paced frugally' waited=' s, and slept for ' idle=']: paced, but no wait spun'
    # Under a wrapper, the driver's loop turns too slowly to pass for a spin.
    [ -z "${TEST_WRAPPER-}" ] || waited=$paced
fi

exports() {
    readelf -W --dyn-syms "$1" | awk '$5 ~ /GLOBAL|WEAK/ && $7 != "UND" && $7 != "ABS" { print $8 }' |
        grep -Ev '^_(init|fini|end|edata|_bss_start)$' | tr '\n' ' ' | sed 's/.*/<&>/'
}
