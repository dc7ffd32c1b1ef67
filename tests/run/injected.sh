#!/bin/sh
# SPDX-License-Identifier: MIT
# libgpuev-run.so in a program that knows nothing of it.
# shellcheck disable=SC2086,SC2317 # the wrapper may have arguments; expect calls the functions
. "$(dirname "$0")/common.sh"

waiter=tests/run/waiter tool=$build/tests/run/.libs/tool.so
injected() { run CUDA_INJECTION64_PATH="$library" "$@"; }
reported() { injected GPUEV_REPORT=1 "$@"; }

if grep -qa __gcov_ "$library"; then
    skip "the exports: a library that measures coverage has more"
else
    expect 0 '<InitializeInjection >' exports "$library"
fi

expect 0 '5 kernels finished' run "$launcher" ${TEST_WRAPPER-} $waiter start wait
lines 1 ''
expect 0 "$waited" run "$launcher" --report ${TEST_WRAPPER-} $waiter pid start wait
lines 1 "gpuev: waiter[$(sed -n 's/^pid //p' "$scratch/output")]: "
lines 3 ''
expect 0 "$frugal" run "$launcher" --frugal --report ${TEST_WRAPPER-} $waiter start wait
expect 0 "$idle" reported $waiter start
expect 0 "$waited" reported $waiter start wait-at-exit
expect 0 'not paced: ' reported GPUEV_MODE=off $waiter start wait
also '5 kernels finished'
[ "$paced" = 'not paced: ' ] || also GPUEV_MODE

# The values of the variables.
expect 0 - injected GPUEV_REPORT=0 GPUEV_FRUGAL= $waiter start
expect 0 'GPUEV_REPORT is "yes", which is neither 0 nor 1, so it was off' injected GPUEV_REPORT=yes $waiter start
lines 1 ''
expect 0 'GPUEV_FRUGAL is "1?", which' reported GPUEV_FRUGAL="$(printf '1\t')" $waiter start
also "$idle"

# Who reports.
expect 0 - reported $waiter
expect 0 "$idle" reported $waiter pid start fork
lines 1 "waiter[$(sed -n 's/^pid //p' "$scratch/output")]"
lines 1 gpuev:
expect 0 "$waited" reported $waiter fork pid start wait
lines 1 "waiter[$(sed -n 's/^pid //p' "$scratch/output")]"
lines 1 gpuev:
expect 0 "$idle" run "$launcher" --report sh -c '"$@" && "$@"' - ${TEST_WRAPPER-} $waiter start
lines 2 gpuev:
cp $waiter "$scratch/$(printf 'a\033b')"
expect 0 'gpuev: a?b[' reported "$scratch/$(printf 'a\033b')" start

# A report that cannot be written harms nobody.
expect 0 - reported $waiter start close
expect 0 - reported $waiter start break
[ -n "${TEST_WRAPPER-}" ] || grep -qa __gcov_ $waiter || expect 0 - reported $waiter start fill

# The report waits for the exit, even if the library is closed.
expect 0 'the result is 1' reported $waiter inject
cp "$scratch/output" "$scratch/order"
expect 0 "$idle" sed -n 2p "$scratch/order"

# Another tool.
expect 0 "$waited" run CUDA_INJECTION64_PATH="$tool" "$launcher" --report \
    ${TEST_WRAPPER-} "$launcher" ${TEST_WRAPPER-} $waiter start wait
lines 1 'the tool has started'
lines 1 gpuev:
expect 0 'the result is 1' injected GPUEV_NEXT_INJECTION="$tool" $waiter inject
expect 0 'the result is 0' injected GPUEV_NEXT_INJECTION="$tool" TOOL_FAILS=1 GPUEV_MODE=off $waiter inject
also 'the tool has started'
expect 0 'the result is 1' injected GPUEV_NEXT_INJECTION="$scratch/absent.so" GPUEV_MODE=off $waiter inject
for no_tool in "$scratch/absent.so" "$build/.libs/libgpuev.so.0" "$library"; do
    expect 0 'the result is 1' reported GPUEV_NEXT_INJECTION="$no_tool" $waiter inject
    lines 1 "$idle"
done
cp "$library" "$scratch/renamed.so"
expect 0 "$waited" reported GPUEV_NEXT_INJECTION="$scratch/renamed.so" $waiter start wait
lines 1 gpuev:

# gpuev-cudart is the same code.
linked=tests/run/waiter-linked
expect 0 - run $linked start
expect 0 "$waited" run GPUEV_REPORT=1 $linked start wait
expect 0 "$frugal" run GPUEV_REPORT=1 GPUEV_FRUGAL=1 $linked start
expect 0 "$waited" reported $linked start wait
lines 1 gpuev:
expect 0 - run GPUEV_REPORT=1 $linked
expect 0 - run GPUEV_REPORT=1 LD_LIBRARY_PATH= $linked
expect 0 - run GPUEV_REPORT=1 GPUEV_DRIVER="$build/tests/fake/stub/.libs/libcuda.so.1" $linked
expect 0 'not paced: ' run GPUEV_REPORT=1 GPUEV_MODE=off $linked start fork
lines 1 gpuev:
for steps in 'pid start fork' 'fork pid start'; do
    expect 0 "$idle" run GPUEV_REPORT=1 $linked $steps
    lines 1 "waiter-linked[$(sed -n 's/^pid //p' "$scratch/output")]"
    lines 1 gpuev:
done
finish
