#!/bin/sh
# SPDX-License-Identifier: MIT
# The Check suites on the fake driver.
. "$(dirname "$0")/common.sh"

# The cases sleep four fifths of their time. Under a wrapper they keep a processor busy.
[ -n "${TEST_WRAPPER-}" ] || export TEST_JOBS="${TEST_JOBS:-6}"
suites fake
finish
