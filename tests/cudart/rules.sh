#!/bin/sh
# SPDX-License-Identifier: MIT
# The wrappers of gpuev-cudart between stand-ins, and the names that its archive has and needs.
. "$(dirname "$0")/../scripts/common.sh"

expect 0 'checks hold' run tests/cudart/cudart-rules

names() { nm -g "$@" cudart/libgpuev-cudart.a | awk 'NF > 1 { print $NF }' | sort -u; }
sort "$(dirname "$0")/../../cudart/wrapped.txt" >"$scratch/listed"
# Names with two underscores or a dot of their own are a compiler's.
names --defined-only | sed 's/^__wrap_//' | grep -v '^__\|\.' >"$scratch/defined"
expect 0 - diff "$scratch/listed" "$scratch/defined"
names --undefined-only >"$scratch/needed"
expect 1 - grep -E '^(gpuev__|cu[A-Z]|pthread_create)' "$scratch/needed"
finish
