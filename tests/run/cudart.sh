#!/bin/sh
# SPDX-License-Identifier: MIT
# The flags of gpuev-cudart in each kind of link. LINKERS may name some for -fuse-ld.
# shellcheck disable=SC2086,SC2317 # the compiler and the flags are meant to split
. "$(dirname "$0")/common.sh"

client=$(cd "$(dirname "$0")/client" && pwd)
if grep -qa '__[at]san_\|__ubsan_\|__gcov_' run/libgpuev-cudart.a; then
    skip "the links of gpuev-cudart: an instrumented archive needs flags of its own"
    finish
fi
flags=$(sed -n 's/^Libs: [^ ]* //p' run/gpuev-cudart.pc)
LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$build/.libs:$scratch
export GPUEV_REPORT=1
cd "$scratch" || exit 1

mkdir shared static
ln -s "$build/.libs/libgpuev.so" shared
kinds=shared
[ ! -f "$build/.libs/libgpuev.a" ] || { ln -s "$build/.libs/libgpuev.a" static && kinds='shared static'; }
$CC -fPIC -O2 -c "$client"/*.c || exit 1

# reports_once COMMAND...
reports_once() {
    expect 0 'CUDA has started' run "$@"
    lines 1 "$idle"
    lines 2 ''
}

# links ARGUMENT...: the program links, and paces the driver.
links() {
    rm -f program
    $cc "$@" -o program
    reports_once ./program
}

for linker in ${LINKERS-default}; do
    for kind in $kinds; do
        cc="$CC -L. -L$kind -L$build/run"
        [ "$linker" = default ] || cc="$cc -fuse-ld=$linker"

        links main.o library.o $flags
        links -Wl,--as-needed,--gc-sections $flags main.o library.o -Wl,--no-as-needed -ldl
        if $cc -flto "$client"/main.c library.o -ldl -o program 2>/dev/null; then
            links -O2 -flto -Wl,--as-needed,--gc-sections "$client"/main.c $flags "$client"/library.c \
                -Wl,--no-as-needed -ldl
        else
            skip "LTO: $cc cannot do it"
        fi

        # A shared library keeps it all to itself.
        $cc -shared -Wl,-z,defs,--gc-sections $flags library.o -o libpaced.so
        expect 0 '<start_cuda >' exports libpaced.so
        links main.o -lpaced -Wl,-rpath-link,"$build/.libs"

        # Plugins that have been closed, beside a program with a copy of its own or with none.
        cp libpaced.so second.so
        $cc host.o library.o -ldl -o plain-host
        $cc host.o library.o $flags -o paced-host
        reports_once ./plain-host ./libpaced.so
        reports_once ./paced-host ./libpaced.so ./second.so
        expect 0 'CUDA has started' run GPUEV_REPORT= ./plain-host ./libpaced.so ./second.so
        lines 1 ''
    done
done

# The search for a driver that is not there leaves no error behind.
expect 0 'there is no GPU' run LD_LIBRARY_PATH="$build/.libs" CUDA_VISIBLE_DEVICES= ./paced-host
lines 1 ''
finish
