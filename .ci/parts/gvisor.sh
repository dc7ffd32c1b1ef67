# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Under gVisor, whose kernel, vDSO and /proc are its own: the tools, the demo, and part of the suite.
. "$(dirname "$0")/../common.sh"
need runsc

configure build CFLAGS=-O1
quietly make -C build all examples/overlap tests/{suite,hostile/guest.la} tests/run/{waiter,waiter-linked,tool.la} \
    tests/fake/{,stub/,forwarder/}libcuda.la tests/fake/lookalike/{hook,pointers}.la tests/paced/{libcuda,late}.la
cd build

# runsc would write over the start of a file that is its output, so it gets a pipe. In a sandbox's
# first second, reading the clock is a slow system call, and no loop passes for a spin.
runsc --network=none --ignore-cgroups 'do' bash -es "$root" <<'END' 2>&1 | cat
dmesg | grep -q gVisor
sleep 2
export RUN_BINDIR=/usr/local/bin RUN_LIBDIR=/usr/local/lib/gpuev
for script in scripts/anywhere run/launcher run/injected run/hangs; do
    printf '(gVisor, %s.sh) ' $script
    "$1/tests/$script.sh" </dev/null
done
for file in $(cd "$1/tests" && grep -l '^[A-Z_]*TEST' paced/*.c) hostile/plugin.c \
    unit/{loader,driver,event,wait,queue,stream_sync}.c; do
    printf '(gVisor, %s) ' "$file"
    # The CPU clocks here tick every 10 ms. With a wrapper named, that file does not judge by them.
    wrapper=()
    [ "$file" != paced/waits.c ] || wrapper=(TEST_WRAPPER=env)
    env "${wrapper[@]}" CK_RUN_SUITE="${file#*/}" tests/suite fake </dev/null
done
END
