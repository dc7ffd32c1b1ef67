# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# musl, aarch64, 32 bits, C23, glibc 2.17, macOS and FreeBSD.
. "$(dirname "$0")/../common.sh"
need musl-tools gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user \
    gcc-i686-linux-gnu libc6-dev-i386-cross libc6-i386 lib32gcc-s1 clang-19 file

with_own_check musl CC=musl-gcc CFLAGS=-O0
# qemu reports two segmentation faults, which tests/hostile/crashes.c provokes.
QEMU_LD_PREFIX=/usr/aarch64-linux-gnu TEST_WRAPPER=qemu-aarch64 TEST_OPERATIONS=2000 \
    with_own_check aarch64 --host=aarch64-linux-gnu
with_own_check i686 CC='i686-linux-gnu-gcc -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64'

# All that is for Linux and needs no toolkit or other language. src/gpuev.c has the rest of src/.
git -C "$root" ls-files '*.c' ':!src/*/*' ':!bindings' ':!*/windows.c' ':!tests/cuda_h.c' ':!tests/hip/own.c' \
    ':!tests/hip/syncs.c' >sources
as_c23=(env -C "$root" clang-19 -std=c23 -fsyntax-only -Wall -Werror -Iinclude -Itests/hip/sim -D_GNU_SOURCE
    -DBUILD_DIR='"."' -DPACKAGE_VERSION='"0"' -DRUN_BINDIR='"/bin"' -DRUN_LIBDIR='"/lib"')
quietly xargs -a sources -P "$(nproc)" -n 20 "${as_c23[@]}"
quietly "${as_c23[@]}" -DTEST_HIP tests/hip/own.c tests/hip/syncs.c
echo '(C23) the library, the tools, the examples and the tests compile'

# The recipe of docs/building.md.
from_conda conda sysroot_linux-64=2.17
sysroot=$work/conda/x86_64-conda-linux-gnu/sysroot
configure old CC="gcc --sysroot=$sysroot -B$sysroot/usr/lib64 -L$sysroot/usr/lib64 -L$sysroot/lib64"
quietly make -C old all examples/overlap
fits_glibc_2_17 old/.libs/libgpuev.so old/tools/.libs/gpuev-info old/run/{gpuev-run,libgpuev-run.so}
prints "$checksum" "$sysroot/lib64/ld-linux-x86-64.so.2" --library-path "$sysroot/lib64:old/.libs" \
    old/examples/overlap
echo "(glibc 2.17) the example runs on it"

# These two are only compiled and linked. The tests of their layer run in "make check", on Linux.
from_conda zig zig=0.15
export ZIG_GLOBAL_CACHE_DIR=$work/cache ZIG_LOCAL_CACHE_DIR=$work/cache
for system in 'aarch64-macos Mach-O' 'x86_64-freebsd FreeBSD'; do
    read -r target format <<<"$system"
    compiler=(zig/bin/zig cc -target "$target" -fPIC)
    compiles_silently "${compiler[@]}"
    quietly "${compiler[@]}" -shared gpuev.o -pthread -o library
    quietly "${compiler[@]}" -I"$root/include" "$root/examples/overlap.c" gpuev.o -pthread -o overlap
    quietly "${compiler[@]}" -I"$root/include" "$root"/tools/*.c gpuev.o -pthread -o gpuev-info
    prints "$format" file overlap
    prints "$format" file gpuev-info
    echo "($target) the library, the tool and the demo link"
done

echo 'the same layer, run here with nothing but POSIX declared'
compiles_silently gcc -DGPUEV_PORTABLE
gcc -I"$root/include" "$root/examples/overlap.c" gpuev.o -pthread -o overlap
prints 'this operating system has no GPU driver' ./overlap
prints "$checksum" ./overlap
