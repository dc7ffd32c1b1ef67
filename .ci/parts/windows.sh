# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The MinGW build, under Wine and on the fake driver; and what any other compiler would be given.
. "$(dirname "$0")/../common.sh"
need gcc-mingw-w64-x86-64-win32 g++-mingw-w64-x86-64-win32 wine64 clang cmake meson

host=x86_64-w64-mingw32
start_wine
TEST_WRAPPER="timeout 300 ${wine[*]}" TEST_SCRATCH_SYSTEM=1 \
    with_own_check mingw --host=$host --prefix="$work/prefix"
quietly make -C mingw install

echo 'the DLL needs the system alone, and exports what the header declares'
$host-objdump -p prefix/bin/libgpuev-0.dll >dll.txt
if grep 'DLL Name' dll.txt | grep -viE 'kernel32|msvcrt'; then die 'the DLL needs the above'; fi
diff <(sed -n 's/^\t\[ *[0-9]*\] \([a-z_]*\)$/\1/p' dll.txt | sort) \
    <(sed -n 's/^ *\(gpuev_[a-z_]*\);/\1/p' "$root/src/gpuev.map" | sort)

echo 'the example, from outside the tree: DLL, static library, source, CMake and Meson'
export WINEPATH=$work/prefix/bin
cp "$root/examples/overlap.c" .
$host-gcc overlap.c -Iprefix/include prefix/lib/libgpuev.dll.a -o dll.exe
$host-gcc overlap.c -Iprefix/include prefix/lib/libgpuev.a -o static.exe
compiles_silently $host-gcc
$host-gcc overlap.c -I"$root/include" gpuev.o -o source.exe
cross=(-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER="$host-gcc")
quietly cmake -S "$root/.ci/client/installed" -B installed -DCMAKE_PREFIX_PATH="$work/prefix" "${cross[@]}"
quietly cmake --build installed
quietly cmake -S "$root/.ci/client/subproject" -B fetched -DGPUEV_SHARED=ON "${cross[@]}"
quietly cmake --build fetched --target overlap
cp fetched/_deps/gpuev-build/libgpuev.dll fetched
for kind in static shared; do
    quietly cmake -S "$root" -B "build-$kind" -DBUILD_SHARED_LIBS="$([ $kind = static ] || echo ON)" "${cross[@]}"
    quietly cmake --build "build-$kind"
    quietly cmake --install "build-$kind" --prefix "$work/$kind"
    rm -r "build-$kind"
    quietly cmake -S "$root/.ci/client/installed" -B "by-$kind" -DCMAKE_PREFIX_PATH="$work/$kind" -DKINDS=$kind "${cross[@]}"
    quietly cmake --build "by-$kind"
    WINEPATH=$work/$kind/bin prints "$checksum" "${wine[@]}" "by-$kind/overlap.exe"
    WINEPATH='' prints "gpuev-info $version" "${wine[@]}" $kind/bin/gpuev-info.exe --version
done
diff <(grep -oE '\] gpuev_\w+' dll.txt) <($host-objdump -p shared/bin/libgpuev-0.dll | grep -oE '\] gpuev_\w+')
printf "[binaries]\nc = '%s-gcc'\nar = '%s-ar'\nstrip = '%s-strip'\n[host_machine]\nsystem = 'windows'\ncpu_family = 'x86_64'\ncpu = 'x86_64'\nendian = 'little'\n" \
    $host $host $host >cross.ini
meson_client wrapped --cross-file cross.ini
for program in dll static source installed/overlap installed/overlap-static fetched/overlap wrapped/overlap; do
    prints "$checksum" "${wine[@]}" "$program.exe"
done
prints 'selftest: passed' env GPUEV_DRIVER="Z:$work/mingw/tests/fake/.libs/nvcuda.dll" \
    "${wine[@]}" prefix/bin/gpuev-info.exe --selftest
printf '#include <windows.h>\n#include <gpuev_coro.hpp>\n' |
    $host-g++ -std=c++20 -DGPUEV_EMBED -Wall -Wextra -Werror -Iprefix/include -fsyntax-only -x c++ -

echo 'what a compiler that is neither gcc nor clang would be given'
foreign=(clang --target=x86_64-pc-windows-msvc -ffreestanding -U__clang__ -I"$root/include" -Wall -Werror)
mkdir empty
for header in stdbool.h stddef.h stdint.h stdatomic.h stdarg.h errno.h stdio.h stdlib.h string.h windows.h \
    psapi.h atomic chrono coroutine exception functional memory optional string string_view system_error \
    type_traits utility vector limits.h; do
    : >empty/$header
done
for pair in c++20:include/gpuev_coro.hpp c11:src/gpuev.c; do
    file=${pair#*:}
    "${foreign[@]}" -std="${pair%:*}" -E -nostdinc -Iempty -DGPUEV_EMBED "$root/$file" >expanded
    if grep -E '__attribute__|__typeof__|__builtin|pragma GCC' expanded; then die "$file has the above"; fi
done
for language in c c++; do
    echo '#include <gpuev.h>' | "${foreign[@]}" -fsyntax-only -x $language -
done
