# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# What the test scripts share. TEST_WRAPPER, such as valgrind or qemu, runs the built programs.

passed=0 failed=0 skipped=0
scratch=$(mktemp -d "$PWD/scratch-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
unset GPUEV_MODE GPUEV_DRIVER GPUEV_HIP_RUNTIME
unset GPUEV_FRUGAL GPUEV_REPORT GPUEV_WARN_AFTER GPUEV_ABORT_AFTER
unset GPUEV_NEXT_INJECTION CUDA_INJECTION64_PATH

# What examples/overlap prints on every host.
# shellcheck disable=SC2034
checksum='checksum: fdb8fd02'
# And what examples/plugin/host prints.
# shellcheck disable=SC2034
chains='10753840 steps in all, the most from 77031'

# run [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]
run() (
    while case $1 in [A-Z]*=*) true ;; *) false ;; esac do
        export "${1?}"
        shift
    done
    # shellcheck disable=SC2086 # the wrapper may have arguments
    exec ${TEST_WRAPPER-} "$@"
)

fail() {
    failed=$((failed + 1))
    echo "FAIL: $1"
    sed 's/^/    /' "$scratch/output"
}

# expect STATUS TEXT COMMAND...: the command exits so, and prints the text (nothing, for "-").
expect() {
    want=$1 text=$2
    shift 2
    "$@" >"$scratch/output" 2>&1
    got=$?
    if [ "$got" != "$want" ]; then
        fail "$*: exit status $got, not $want"
    elif [ "$text" = - ] && [ -s "$scratch/output" ]; then
        fail "$*: printed something"
    elif [ "$text" != - ]; then
        also "$text"
    else
        passed=$((passed + 1))
    fi
}

# As expect, and shows the output.
show() {
    expect "$@"
    shift 2
    printf '$ %s\n' "$*"
    cat "$scratch/output"
}

# also TEXT: the last command printed this too.
also() {
    if grep -qF -- "$1" "$scratch/output"; then
        passed=$((passed + 1))
    else
        fail "the output lacks \"$1\""
    fi
}

# lines COUNT TEXT: the last command printed so many lines that hold the text.
lines() {
    if [ "$(grep -cF -- "$2" "$scratch/output")" = "$1" ]; then
        passed=$((passed + 1))
    else
        fail "the output does not have $1 lines with \"$2\""
    fi
}

# The demo, which ran last, took more than no time.
also_a_time() {
    also "$(grep -E '^time: .*[1-9].* ms' "$scratch/output" || echo 'a time above 0')"
}

skip() {
    skipped=$((skipped + 1))
    echo "skipped: $1"
}

# suite [VARIABLE=VALUE...] PROGRAM MODE: runs a Check program, and adds its counts to ours.
suite() {
    run "$@" >"$scratch/output" 2>&1
    got=$?
    sed '$d' "$scratch/output" | tr -d '\r'
    # shellcheck disable=SC2046 # the closing line is meant to split
    set -- "$*" $(tail -n 1 "$scratch/output")
    if [ "${3-}" = passed, ] && { [ "$4" != 0 ] || [ $got = 0 ] || [ $got = 77 ]; }; then
        passed=$((passed + $2)) failed=$((failed + $4)) skipped=$((skipped + $6))
    else
        fail "$1: exit status $got"
    fi
}

# Runs the Check programs that this folder is configured to build, which $SUITES names.
suites() {
    : >"$scratch/output"
    [ -n "$SUITES" ] ||
        fail "Check was not found when this folder was configured: install it, and configure again"
    for program in $SUITES; do
        suite "$program" "$1"
    done
}

finish() {
    echo "$passed passed, $failed failed, $skipped skipped"
    [ $failed = 0 ] || exit 1
    [ $passed != 0 ] || exit 77
    exit 0
}
