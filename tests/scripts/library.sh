#!/bin/sh
# SPDX-License-Identifier: MIT
# What the built library and its headers look like from outside.
# shellcheck disable=SC2317,SC2086 # expect calls the functions; a compiler may have arguments
. "$(dirname "$0")/common.sh"

include=$(dirname "$0")/../../include library=.libs/libgpuev.so.0
sed -n 's/^GPUEV_[AC].*[ *]\(gpuev_[a-z_]*\)(.*/\1/p' "$include/gpuev.h" | sort >"$scratch/declared"

exports() {
    readelf -W --dyn-syms "$1" | awk '$5 ~ /GLOBAL|WEAK/ && $7 != "UND" && $7 != "ABS" { print $8 }' | sort
}
compare_exports() { exports $library | sed 's/@@GPUEV_[0-9.]*$//' | sort | diff "$scratch/declared" -; }
compare_pages() { (cd man/man3 && printf '%s\n' *.3) | sed 's/\.3$//' | sort | diff "$scratch/declared" -; }
embedded_exports() { exports examples/plugin/.libs/plugin.so | grep gpuev; }
# The dynamic linker, libdl and libpthread are parts of the C library. Under -fexceptions, gcc
# undoes a cancelled wait through its own runtime, and the library then has its personality routine.
other_needs() {
    unwinder=$(readelf -W --dyn-syms $library | grep -q __gcc_personality && echo '|libgcc_s')
    readelf -d $library | grep NEEDED | grep -Ev "\\[(libc|libdl|libpthread|lib[a-z]*san|ld-[^.]*$unwinder)\\."
}
# A good guest has no use for any of these. The isolated probe's child alone resets and leaves, and
# the exit handlers only note that the process is exiting.
leaves_or_resets() {
    grep -rlE '\b(_exit|signal|fork|atexit)\(' "$include/../src" --include='*.[ch]' |
        grep -Ev 'os/linux/(isolate|thread).c|os/plain.c'
}
bad_manners() {
    readelf -W --dyn-syms $library | grep -E \
        'UND (exit|abort|f?printf|f?puts|f?write|sigaction|.*_atfork)(@|$)'
}

expect 0 - compare_exports
expect 0 - compare_pages
expect 1 - embedded_exports
expect 1 - other_needs
expect 1 - bad_manners
expect 1 - leaves_or_resets
expect 0 '[libgpuev.so.0]' readelf -d $library
expect 0 '"priority":"suggested","soname":["libcuda.so.1"]' readelf -p .note.dlopen $library
also '"soname":["libamdhip64.so.7","libamdhip64.so.6"]'

# compile COMPILER LANGUAGE STANDARD HEADER...
compile() {
    compiler=$1 language=$2 standard=$3
    shift 3
    printf '#include <%s>\n' "$@" | $compiler -x "$language" -std="$standard" -fsyntax-only \
        -Wall -Wextra -Wpedantic -Wconversion -Werror -I"$include" \
        ${CUDA_DIR:+-isystem "$CUDA_DIR/include"} -
}

expect 0 - compile "$CC" c c99 gpuev.h
expect 0 - compile "$CC -DCUDA_API_PER_THREAD_DEFAULT_STREAM -DHIP_API_PER_THREAD_DEFAULT_STREAM" c c11 gpuev_hip.h
if [ -x tests/suite-cxx ]; then
    expect 0 - compile "$CXX" c++ c++11 gpuev.h
    expect 0 - compile "$CXX -DCUDA_API_PER_THREAD_DEFAULT_STREAM -DGPUEV_EMBED" c++ c++17 gpuev.hpp
    cat >"$scratch/null.cpp" <<'END'
#include <gpuev.hpp>
int main()
{
    CUstream_st *null = nullptr;
    return (gpuev::stream_ref(null).get() == GPUEV_STREAM_PER_THREAD) +
           (gpuev::stream_ref(std::shared_ptr<CUstream_st>()).get() == GPUEV_STREAM_PER_THREAD);
}
END
    for mode in 0:-U 2:-D; do
        expect 0 - $CXX -std=c++17 "${mode#*:}CUDA_API_PER_THREAD_DEFAULT_STREAM" -I"$include" \
            "$scratch/null.cpp" -o "$scratch/null"
        expect "${mode%:*}" - run "$scratch/null"
    done
else
    skip "the headers as C++: there is no C++17 compiler"
fi
if [ -n "${CUDA_DIR-}" ]; then
    expect 0 - compile "$CC" c c11 gpuev.h cuda.h
    expect 0 - compile "$CC" c c11 cuda.h gpuev.h
    cat >"$scratch/typed.c" <<'END'
#include <cuda.h>
#include <gpuev.h>
int main(void)
{
    CUresult (*create)(CUevent *, unsigned) = GPUEV_DRIVER_FN(cuEventCreate);
    return !create || (gpuev_fn)GPUEV_DRIVER_FN(cuMemAlloc) != gpuev_driver_symbol("cuMemAlloc_v2");
}
END
    expect 0 - $CC -Werror -I"$include" -I"$CUDA_DIR/include" "$scratch/typed.c" $library -o "$scratch/typed"
    expect 0 - run LD_LIBRARY_PATH="$PWD/.libs:$PWD/tests/fake/.libs" "$scratch/typed"
else
    skip "the headers beside cuda.h: there is no CUDA toolkit"
fi
finish
