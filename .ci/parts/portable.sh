# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# musl, aarch64, and glibc 2.17.
. "$(dirname "$0")/../common.sh"
need musl-tools gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

with_own_check musl CC=musl-gcc
# qemu reports two segmentation faults, which tests/hostile/crashes.c provokes.
QEMU_LD_PREFIX=/usr/aarch64-linux-gnu TEST_WRAPPER=qemu-aarch64 TEST_OPERATIONS=2000 \
    with_own_check aarch64 --host=aarch64-linux-gnu

# The recipe of docs/packaging.md.
from_conda conda sysroot_linux-64=2.17
sysroot=$work/conda/x86_64-conda-linux-gnu/sysroot
configure old CC="gcc --sysroot=$sysroot -B$sysroot/usr/lib64 -L$sysroot/usr/lib64 -L$sysroot/lib64"
quietly make -C old all examples/overlap
fits_glibc_2_17 old/.libs/libgpuev.so old/tools/.libs/gpuev-info
prints "$checksum" "$sysroot/lib64/ld-linux-x86-64.so.2" --library-path "$sysroot/lib64:old/.libs" \
    old/examples/overlap
echo "(glibc 2.17) the example runs on it"
