#!/bin/sh
# SPDX-License-Identifier: MIT
# usage: cudart-compare no-gpu|gpu [STREAMS...]
# Runs the twin programs that lie beside it, which must print the same. "gpu" fails without one.
cd "$(dirname "$0")" || exit 1
mode=$1
shift
[ $# != 0 ] || set -- legacy per-thread
passed=0 failed=0
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
unset GPUEV_MODE GPUEV_DRIVER

verdict() {
    if [ "$1" = 0 ]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL: $2"
        head -n 40 "$out/detail" | sed 's/^/    /'
    fi
}

# same SCENARIO [WAY]: both twins reach the end, and say the same on the way.
same() {
    {
        "./twin-$streams-plain" "$@" >"$out/plain" 2>&1 || tail -n 3 "$out/plain"
        "./twin-$streams-wrapped" "$@" >"$out/wrapped" 2>&1 || tail -n 3 "$out/wrapped"
        grep -q '^the end' "$out/plain" || echo 'the plain twin does not reach the end'
        grep 'too late' "$out/plain"
        diff "$out/plain" "$out/wrapped"
    } >"$out/detail"
    [ ! -s "$out/detail" ]
    verdict $? "$streams: $* ${GPUEV_MODE-}"
}

# each_way VERB: the wrapped twin says this of every way to wait.
each_way() {
    "./twin-$streams-wrapped" cpu >"$out/detail" 2>&1
    [ "$(grep -c " $1\$" "$out/detail")" = "$ways" ]
    verdict $? "$streams: every wait $1 ${GPUEV_MODE-}"
}

for streams; do
    ways=$("./twin-$streams-plain" ways)
    if [ "$mode" = no-gpu ]; then
        export CUDA_VISIBLE_DEVICES=''
        for way in $(seq 0 $((ways - 1))); do same first "$way"; done
        continue
    fi

    each_way sleeps
    for scenario in alone captures threads stuck copies odd-copies; do same $scenario; done
    # The three syncs, and one copy for all of them.
    for way in 0 1 2 3; do
        for scenario in first reset fault; do same $scenario $way; done
    done
    export GPUEV_MODE=off
    each_way spins
    unset GPUEV_MODE
done
echo "$passed passed, $failed failed, 0 skipped"
[ $failed = 0 ]
