#!/bin/sh
# SPDX-License-Identifier: MIT
# --warn-after and --abort-after. Python's tests have the Python line, and the locks that others hold.
# shellcheck disable=SC2317 # expect calls the functions
. "$(dirname "$0")/common.sh"

waiter=tests/run/waiter linked=tests/run/waiter-linked aborted=134
unset RANK OMPI_COMM_WORLD_RANK PMIX_RANK PMI_RANK SLURM_PROCID
injected() { run CUDA_INJECTION64_PATH="$library" "$@"; }
with_status() { "$@" || echo "status $?"; }

# The values of the variables.
expect 0 'GPUEV_ABORT_AFTER is "-1", which is no number of seconds, so it is off' \
    injected GPUEV_ABORT_AFTER=-1 $waiter start wait
also '5 kernels finished'
expect 0 'GPUEV_WARN_AFTER is "1?", which' injected GPUEV_WARN_AFTER="$(printf '1\t')" $linked start
lines 1 ''
expect 0 '5 kernels finished' injected GPUEV_MODE=off GPUEV_ABORT_AFTER=0.001 $waiter start wait
lines 1 ''
if [ "$paced" = 'not paced: ' ]; then
    expect 0 'GPUEV_ABORT_AFTER has no effect: ' injected GPUEV_ABORT_AFTER=1 $waiter start
fi
if [ "$waited" = "$paced" ]; then
    skip "the reports on a hang: no wait is seen to spin here"
    finish
fi
for never in '' 0 0.000 99999999999999999999999 18446744073.709551617; do
    expect 0 '5 kernels finished' injected GPUEV_ABORT_AFTER=$never $waiter start wait
    lines 1 ''
done
expect $aborted '; aborting' injected GPUEV_ABORT_AFTER=0.0000000001 $waiter start hang

# A warning, and the end of its wait.
expect 0 '1 long kernel finished' "$launcher" --warn-after 0.25 --abort-after 60 $waiter pid start wait linger
pid=$(sed -n 's/^pid //p' "$scratch/output")
lines 1 "gpuev: waiter[$pid]: thread $pid (waiter) has waited 0."
lines 1 "gpuev: waiter[$pid]: thread $pid (waiter) has stopped waiting, after "
lines 0 Python
if grep -q 'there is no native stack' "$scratch/output"; then
    skip "the native stack: this system has no libgcc_s"
else
    lines 1 "]:   cuStreamSynchronize ($build/tests/fake/.libs/libcuda.so.1"
    lines 0 hang_
    place=$(sed -n 's/.*  wait_too_long.*+\(0x[0-9a-f]*\))$/\1/p' "$scratch/output")
    expect 0 wait_too_long addr2line -f -e $waiter "$place"
fi

# The rank.
for variable in RANK OMPI_COMM_WORLD_RANK PMIX_RANK PMI_RANK SLURM_PROCID; do
    expect $aborted '(waiter) of rank 7 has waited' \
        injected RANK= SLURM_PROCID=0 $variable=7 GPUEV_ABORT_AFTER=0.01 $waiter start hang
done

# The abort is the waiting thread's, and no handler can hold it up.
aborts_soon() { timeout -s KILL 25 "$launcher" --abort-after 0.1 "$waiter" start "$@"; }
if grep -qa __tsan_ $waiter; then
    skip "a handler in the only thread: ThreadSanitizer blocks every signal there"
else
    expect $aborted 'SIGABRT came to the waiting thread' aborts_soon catch hang
fi
expect $aborted 'SIGABRT came to the waiting thread' aborts_soon trap hang-in-thread
lines 1 '(work?er) has waited'
lines 1 ' s for the GPU; aborting'

# A report that cannot be written neither kills the process nor stops the abort.
for damage in close break jam fill; do
    expect 0 "status $aborted" with_status injected GPUEV_WARN_AFTER=0.05 GPUEV_ABORT_AFTER=0.1 \
        $waiter start $damage hang
done
expect 0 '1 long kernel finished' "$launcher" --warn-after 0.05 $waiter start jam linger

# gpuev-cudart is the same code, and two copies of it report once.
expect $aborted '; aborting' run GPUEV_ABORT_AFTER=0.05 $linked start hang
expect $aborted '; aborting' "$launcher" --warn-after 0.05 --abort-after 0.3 $linked start hang
lines 2 ' has waited '
finish
