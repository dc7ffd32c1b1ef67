#!/bin/sh
# SPDX-License-Identifier: MIT
# The flags of gpuev-cudart in each kind of link, with the real gpuev and a stand-in runtime.
# LINKERS may name some for -fuse-ld.
# shellcheck disable=SC2086 # a compiler may have arguments, and the flags are meant to split
. "$(dirname "$0")/../scripts/common.sh"

here=$(cd "$(dirname "$0")" && pwd) build=$PWD
if grep -qa '__[at]san_\|__ubsan_\|__gcov_' cudart/libgpuev-cudart.a; then
    skip "the links of gpuev-cudart: an instrumented archive needs flags of its own"
    finish
fi
flags="-L$build/cudart -L$build/.libs $(sed -n 's/^Libs: [^ ]* //p' cudart/gpuev-cudart.pc)"
paths="-L. -Wl,-rpath,$build/.libs:$scratch"
cd "$scratch" || exit 1

# The real runtime's symbols have versions too, and GNU ld would otherwise wrap a library's calls.
echo 'RUNTIME { global: *; };' >runtime.map
$CC -fPIC -O2 -c "$here"/client/main.c "$here"/client/library.c "$here"/stand_in_runtime.c &&
    $CC -shared -Wl,--version-script=runtime.map stand_in_runtime.o -o libruntime.so &&
    ar rcs libruntime_static.a stand_in_runtime.o && ar rcs libprebuilt.a library.o || exit 1

# links TEXT ARGUMENT...: the program links, and prints the text.
links() {
    wanted=$1
    shift
    rm -f program
    $cc $paths "$@" -o program
    expect 0 "the waits are $wanted" run ./program
}

for linker in ${LINKERS-default}; do
    cc="$CC -pthread"
    [ "$linker" = default ] || cc="$cc -fuse-ld=$linker"

    links plain main.o library.o -lruntime
    links wrapped main.o library.o $flags -lruntime
    links wrapped main.o library.o $flags -lruntime_static
    links wrapped -Wl,--as-needed,--gc-sections main.o library.o -lruntime $flags
    links wrapped main.o -lprebuilt -lruntime_static $flags

    # A shared library keeps its wrappers to itself.
    $cc $paths -shared -Wl,-z,defs library.o $flags -lruntime_static -o libwrapped.so
    links wrapped main.o -lwrapped
    expect 1 - sh -c 'nm -D libwrapped.so | grep "__wrap_\|__real_"'

    # A wrapped program can use a shared library that is not, and leaves that one's waits alone.
    $cc $paths -shared library.o -lruntime -o libplain.so
    links plain main.o -Wl,-u,__wrap_cudaDeviceSynchronize,-u,__wrap_cudaMemcpy -lplain $flags -lruntime
    links plain main.o $flags -lplain -lruntime

    if $cc -flto "$here"/client/main.c library.o stand_in_runtime.o -o program 2>/dev/null; then
        links wrapped -O2 -flto "$here"/client/main.c "$here"/client/library.c $flags -lruntime
    else
        skip "LTO: $cc cannot do it"
    fi
done

# No setting of gpuev's may cut a wait short, or make it fail.
links wrapped main.o library.o $flags -lruntime
for setting in GPUEV_MODE=off GPUEV_MODE=required GPUEV_MODE=nonsense GPUEV_DRIVER=/absent \
    GPUEV_DRIVER="$build/tests/fake/.libs/libcuda.so.1"; do
    expect 0 'the waits are wrapped' run "$setting" ./program
done
finish
