# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Formatting, static analysis, warnings, and the manual's markup.
. "$(dirname "$0")/../common.sh"
need clang clang-format clang-tidy shellcheck flake8 mypy mandoc gcc-mingw-w64-x86-64-win32 \
    libpython3-dev default-jdk-headless

files() { git -C "$root" ls-files -co --exclude-standard "$@" | sed "s|^|$root/|"; }
folders=(-DRUN_BINDIR='"/bin"' -DRUN_LIBDIR='"/lib"')
warnings=(-Wall -Wextra -Wconversion -Wpedantic -Wshadow -Werror -O2 -I"$root/include" "${folders[@]}")
jni=/usr/lib/jvm/default-java/include
hosts=(-isystem /usr/include/python3.11 -isystem "$jni" -isystem "$jni/linux") # of the bindings

files '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' | xargs clang-format --dry-run --Werror
files '*.sh' bootstrap .ci/run 'packaging/build-*' packaging/amalgamate | xargs shellcheck
files '*.py' | xargs /usr/bin/flake8 --config "$root/.flake8"
files '*.py' ':!bindings/python/tests' ':!bindings/python/setup.py' ':!tests/scripts' |
    MYPYPATH=$root/bindings/python xargs /usr/bin/mypy --strict --ignore-missing-imports

for compiler in gcc clang; do
    files src/gpuev.c ':(glob)run/*.c' 'tools/*.c' 'examples/*.c' |
        xargs -P "$(nproc)" -n 1 $compiler -std=c11 "${warnings[@]}" -c -o /dev/null
    files 'bench/*.c' 'run/bench/*.c' | xargs -n 1 $compiler -std=c11 -D_GNU_SOURCE "${warnings[@]}" -c -o /dev/null
    # Python's tables of slots hold functions as void pointers.
    files 'bindings/python/native/*.c' bindings/java/native.c |
        xargs -n 1 $compiler -std=c11 "${warnings[@]}" -Wno-pedantic "${hosts[@]}" -c -o /dev/null
    echo '#include <gpuev.hpp>' | $compiler -x c++ -std=c++17 "${warnings[@]}" -fsyntax-only -
    $compiler -std=c++20 "${warnings[@]}" -fsyntax-only "$root/examples/coroutine.cpp"
done

# tests/cuda_h.c and tests/hip/hip_h.cpp are assertions on headers that may not be here.
tidy_flags=(-I"$root/include" -D_GNU_SOURCE=1 -DBUILD_DIR='"."' -DPACKAGE_VERSION='"0"' -I"$root/tests/hip/sim"
    "${folders[@]}")
tidy() { xargs -P "$(nproc)" -I{} clang-tidy --quiet {} -- -fno-caret-diagnostics "$@" "${tidy_flags[@]}" "${hosts[@]}"; }
files '*.c' ':!tests/cuda_h.c' ':!*/windows.c' ':!tests/hip' | quietly tidy -std=c11
files 'tests/hip/*.c' | quietly tidy -std=c11 -DTEST_HIP
files src/os/portable.c src/os/posix.c | quietly tidy -std=c11 -DGPUEV_PORTABLE
files 'src/os/windows/*.c' '*/windows.c' tests/fake/system.c tests/support/runner.c |
    quietly tidy -std=c11 --target=x86_64-w64-mingw32 -idirafter /usr/include
files '*.cpp' ':!tests/hip/hip_h.cpp' | quietly tidy -std=c++20

awk -v folder=. -v date=2000-01-01 -f "$root/man/man3.awk" "$root/include/gpuev.h"
mandoc -T lint -W warning ./*.3 "$root"/man/*.[17]
