# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The tests under AddressSanitizer and UBSan, then under ThreadSanitizer.
. "$(dirname "$0")/../common.sh"

# Sanitized cases are so slow that side by side some run out of time.
export TEST_JOBS=1
for kinds in address,undefined thread; do
    options="-fsanitize=$kinds -fno-sanitize-recover=all"
    configure "${kinds%,*}" CC="gcc $options" CXX="g++ $options" CFLAGS='-g -O1' CXXFLAGS='-g -O1'
    TSAN_OPTIONS='halt_on_error=1 atexit_sleep_ms=0' run_tests "${kinds%,*}"
done
