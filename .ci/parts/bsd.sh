# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Compiles and links for macOS and FreeBSD. Their layer's tests run in "make check", on Linux.
. "$(dirname "$0")/../common.sh"
need file

from_conda zig zig=0.15
export ZIG_GLOBAL_CACHE_DIR=$work/cache ZIG_LOCAL_CACHE_DIR=$work/cache
for system in 'aarch64-macos Mach-O' 'x86_64-freebsd FreeBSD'; do
    read -r target format <<<"$system"
    compiler=(zig/bin/zig cc -target "$target")
    compiles_silently "${compiler[@]}"
    quietly "${compiler[@]}" -shared -fPIC -I"$root/include" "$root/src/gpuev.c" -pthread -o library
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
