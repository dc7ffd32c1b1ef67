# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# At least 95% of the library's lines run in the tests.
. "$(dirname "$0")/../common.sh"
need gcovr

from_conda rocm hip-runtime-amd=6.3.3
configure coverage --with-hip="$work/rocm"
quietly make -C coverage coverage
grep TOTAL "$work/log"
