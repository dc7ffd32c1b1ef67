# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Under gVisor, whose kernel, vDSO and /proc are its own: the tools, the demo, and part of the suite.
. "$(dirname "$0")/../common.sh"
need runsc

configure build CFLAGS=-O1
quietly make -C build all examples/overlap tests/{suite,hostile/guest.la} tests/run/{waiter,waiter-linked,tool.la} \
    tests/fake/{,stub/,forwarder/}libcuda.la tests/fake/lookalike/{hook,pointers}.la
cd build

# runsc would write over the start of a file that is its output, so it gets a pipe.
sandboxed() { runsc --network=none --ignore-cgroups 'do' "$@" 2>&1 | cat; }
# passes [VARIABLE=VALUE...] COMMAND...: a test program, with its counts.
passes() {
    quietly sandboxed env "$@"
    echo "(gVisor, ${*#"$root"/}) $(tail -n 1 "$work/log")"
}

prints gVisor sandboxed dmesg
passes "$root/tests/scripts/anywhere.sh"
passes RUN_BINDIR=/usr/local/bin RUN_LIBDIR=/usr/local/lib/gpuev "$root/tests/run/launcher.sh"
passes "$root/tests/run/injected.sh"
for file in "$root"/tests/{paced/*,unit/{loader,driver,event,wait,queue,stream_sync},hostile/plugin}.c; do
    passes CK_RUN_SUITE="${file##*/}" tests/suite fake
done
