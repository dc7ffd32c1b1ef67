#!/bin/sh
# SPDX-License-Identifier: MIT
# gpuev-run itself: its options, its statuses, the variables that it sets, and finding its library.
# shellcheck disable=SC2016,SC2317 # the inner shell expands those; expect calls the functions
. "$(dirname "$0")/common.sh"

variables='echo "<$CUDA_INJECTION64_PATH|$GPUEV_NEXT_INJECTION|$GPUEV_FRUGAL|$GPUEV_REPORT>"'

# refuses STATUS TEXT ARGUMENT...: in one line.
refuses() {
    status=$1 message=$2
    shift 2
    expect "$status" "gpuev-run: $message" run "$launcher" "$@"
    lines 1 ''
}

expect 0 'usage: gpuev-run [--frugal] [--report] [--warn-after SECONDS] [--abort-after SECONDS]' run "$launcher" --help
expect 0 "gpuev-run $(sed -n 's/^Version: //p' run/gpuev-cudart.pc)" run "$launcher" --version
to_full_disk() { run "$launcher" --version >/dev/full; }
[ ! -c /dev/full ] || expect 125 'cannot write the output' to_full_disk

refuses 125 'no command was given'
refuses 125 'no command was given' --report --
refuses 125 "there is no option '--frugal=1'" --frugal=1 true
refuses 125 "there is no option '--warn=1'" --warn=1 true
for seconds in -1 -0.5 nan inf 1e3 0x10 5s 1,5 1.2.3 . ' 5' '' true; do
    refuses 125 "--warn-after takes a number of seconds such as 30 or 0.5, not '$seconds'" --warn-after "$seconds" true
done
refuses 125 '--abort-after takes a number of seconds' --abort-after=-1 true
refuses 125 '--abort-after takes a number of seconds' --abort-after
refuses 125 'no command was given' --abort-after 5
refuses 127 "cannot run '--report'" -- --report
refuses 127 "cannot run 'a?b?[1m??1mā'" "$(printf 'a\nb\033[1m\302\2331m\304\201')"
: >"$scratch/plain"
refuses 126 "cannot run '$scratch/plain'" "$scratch/plain"

# The command takes the launcher's place.
expect 0 - run "$launcher" true
expect 42 - run "$launcher" sh -c 'exit 42'
expect 0 '<--help><><a b>' run "$launcher" --report printf '<%s>' --help '' 'a b'
same_process() { sh -c 'exec "$@" sh -c "test \$\$ = $$"' - "$@"; }
# shellcheck disable=SC2086 # the wrapper may have arguments
expect 0 - same_process ${TEST_WRAPPER-} "$launcher"
if [ -z "${TEST_WRAPPER-}" ]; then
    # A signal that is ignored stays so, and one that is not kills as it would without the launcher.
    signals() (
        trap '' USR1
        "$@" sh -c 'kill -USR1 $$; kill -PIPE $$; kill -TERM $$'
        echo "status $?."
    )
    expect 0 "$(signals env 2>/dev/null)" signals "$launcher"
fi

expect 0 "<$library|||>" run "$launcher" sh -c "$variables"
expect 0 "<$library||1|>" run "$launcher" --frugal sh -c "$variables"
expect 0 "<$library||0|1>" run GPUEV_FRUGAL=0 GPUEV_REPORT=0 "$launcher" --report sh -c "$variables"
expect 0 "<$library|/a/tool.so||>" run CUDA_INJECTION64_PATH=/a/tool.so "$launcher" sh -c "$variables"
expect 0 "<$library|/a/tool.so||>" run CUDA_INJECTION64_PATH=/outer/libgpuev-run.so \
    GPUEV_NEXT_INJECTION=/a/tool.so "$launcher" sh -c "$variables"

# Nsight Compute gets the variable to itself, whichever of the two starts the other.
ln -s "$(command -v sh)" "$scratch/ncu"
expect 0 '<|||>' run CUDA_INJECTION64_PATH=/outer/libgpuev-run.so "$launcher" "$scratch/ncu" -c "$variables"
lines 1 ''
expect 0 '</a/tool.so|||1>' run NV_COMPUTE_PROFILER_PERFWORKS_DIR=/a CUDA_INJECTION64_PATH=/a/tool.so \
    "$launcher" --report sh -c "$variables"
also 'gpuev-run: not paced: Nsight Compute'
expect 0 'gpuev-run: not paced: Nsight Compute' run "$launcher" --abort-after 5 "$scratch/ncu" -c :

times='echo "<$GPUEV_WARN_AFTER|$GPUEV_ABORT_AFTER>"'
expect 0 '<.5|600>' run "$launcher" --warn-after .5 --abort-after=600 sh -c "$times"
expect 0 '<7|0>' run GPUEV_WARN_AFTER=7 GPUEV_ABORT_AFTER=9 "$launcher" --abort-after 0 -- sh -c "$times"

# Both files in one folder, reached through a link and a relative path.
here=$(cd "$scratch" && pwd -P)
mkdir "$here/one folder"
cp "$launcher" "$library" "$here/one folder"
ln -s 'one folder/gpuev-run' "$here/link"
expect 0 "<$here/one folder/libgpuev-run.so|" run "./${scratch##*/}/link" sh -c "$variables"

# An installation under another prefix.
mkdir -p "$here/moved$RUN_BINDIR" "$here/moved$RUN_LIBDIR"
cp "$launcher" "$here/moved$RUN_BINDIR"
if [ -e "$RUN_LIBDIR/libgpuev-run.so" ]; then
    expect 0 'libgpuev-run.so|' run "$here/moved$RUN_BINDIR/gpuev-run" sh -c "$variables"
else
    expect 125 "cannot read libgpuev-run.so in $here/moved/" run "$here/moved$RUN_BINDIR/gpuev-run" true
    lines 1 ''
fi
cp "$library" "$here/moved$RUN_LIBDIR"
expect 0 "<$(realpath "$here/moved$RUN_LIBDIR")/libgpuev-run.so|" \
    run "$here/moved$RUN_BINDIR/gpuev-run" sh -c "$variables"

needs_gpuev() { readelf -d "$launcher" "$library" | grep 'NEEDED.*gpuev'; }
expect 1 - needs_gpuev
finish
