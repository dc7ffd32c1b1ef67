# SPDX-License-Identifier: MIT
# shellcheck shell=sh disable=SC2154 # common.sh sets $work
# What the wheel and the jar share: compilers whose output needs no glibc newer than 2.17.

# from_conda PACKAGE...: installs them in $work/conda.
from_conda() {
    micromamba create --quiet --yes --prefix "$work/conda" --channel conda-forge "$@"
}

# old_gcc ARCHITECTURE: prints the command, once from_conda has installed that sysroot.
old_gcc() {
    sysroot=$work/conda/$1-conda-linux-gnu/sysroot
    compiler=$1-linux-gnu-gcc
    [ "$1" != "$(uname -m)" ] || compiler=gcc
    echo "$compiler --sysroot=$sysroot -isystem $sysroot/usr/include -B$sysroot/usr/lib64" \
        "-L$sysroot/usr/lib64 -L$sysroot/lib64"
}
