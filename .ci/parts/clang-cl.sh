# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Microsoft's ABI, by clang-cl and clang, with Wine's headers and C library, run under Wine.
# None of Microsoft's compiler, headers or libraries takes part, so this is no test of MSVC.
. "$(dirname "$0")/../common.sh"
need wine64 libwine-dev gcc-mingw-w64-x86-64-win32 cmake meson

from_conda llvm clang=19 lld=19 llvm-tools=19
start_wine
PATH=$work/llvm/bin:$PATH
target=(--target=x86_64-pc-windows-msvc -D_UCRT)
cl=(clang-cl "${target[@]}" /GS-) # Wine's libraries have no stack guard

# Wine's files under the names that the compilers expect, less the headers that Microsoft lacks.
wine_libraries=/usr/lib/x86_64-linux-gnu/wine/x86_64-windows
mkdir -p sdk/lib
cp -Rs /usr/include/wine/wine/{msvcrt,windows} sdk
rm sdk/msvcrt/{unistd,dirent}.h
export INCLUDE="$work/sdk/msvcrt;$work/sdk/windows" LIB=$work/sdk/lib
for name in kernel32 user32 gdi32 winspool shell32 ole32 oleaut32 uuid comdlg32 advapi32; do
    ln -s $wine_libraries/lib$name.a sdk/lib/$name.lib
done
quietly "${cl[@]}" /Zl /c /Focrt.obj -- "$root/.ci/client/crt/windows.c"
quietly llvm-ar qcsL sdk/lib/msvcrt.lib crt.obj $wine_libraries/lib{winecrt0,ucrtbase,kernel32}.a
for name in msvcrtd libcmt oldnames; do ln -s msvcrt.lib sdk/lib/$name.lib; done

echo "the examples, on the library's branches for a compiler that is only _MSC_VER"
strict=("${cl[@]}" -U__clang__ /std:c11 /O2 /W4 /WX -I"$root/include")
quietly "${strict[@]}" /c -- "$root/src/gpuev.c"
for example in overlap decoder watchdog timeline; do
    quietly "${strict[@]}" -fuse-ld=lld "/Fe$example.exe" -- "$root/examples/$example.c" gpuev.obj
done
prints "$checksum" "${wine[@]}" overlap.exe
prints '100 tokens on the CPU' "${wine[@]}" decoder.exe
prints 'update: done' "${wine[@]}" watchdog.exe
prints process_name "${wine[@]}" timeline.exe

echo 'CMake: both kinds in one prefix, the DLL by clang-cl and the static library by clang'
cross=(-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER_TARGET=x86_64-pc-windows-msvc)
by_cl=("${cross[@]}" -DCMAKE_C_COMPILER=clang-cl -DCMAKE_C_FLAGS='-D_UCRT /GS-')
by_clang=("${cross[@]}" -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS=-D_UCRT)
export LDFLAGS='-Xlinker /manifest:no'
quietly cmake -S "$root" -B static "${by_clang[@]}"
export LDFLAGS=/manifest:no
quietly cmake -S "$root" -B shared "${by_cl[@]}" -DBUILD_SHARED_LIBS=ON
for kind in static shared; do
    prints CMAKE_BUILD_TYPE:STRING=Release cat $kind/CMakeCache.txt
    quietly cmake --build $kind
    touch -r static/gpuev.pc $kind/gpuev.pc # as if both were configured in one second
    quietly cmake --install $kind --prefix "$work/prefix"
    library=$(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --libs-only-l gpuev)
    quietly "${strict[@]}" -fuse-ld=lld "/Fepkg-config-$kind.exe" -- "$root/examples/overlap.c" \
        "prefix/lib/$(xargs <<<"${library#-l}").lib"
done
quietly cmake -S "$root/.ci/client/installed" -B client "${by_cl[@]}" -DCMAKE_PREFIX_PATH="$work/prefix" \
    -DCMAKE_BUILD_TYPE=Release
quietly cmake --build client
unset LDFLAGS
for program in client/overlap pkg-config; do
    WINEPATH='' prints "$checksum" "${wine[@]}" $program-static.exe
    WINEPATH=$work/prefix/bin prints "$checksum" "${wine[@]}" $program-shared.exe
    prints gpuev.dll llvm-readobj --coff-imports $program-shared.exe
done
diff <(llvm-readobj --coff-exports prefix/bin/gpuev.dll | sed -n 's/^ *Name: //p' | sort) \
    <(sed -n 's/^ *\(gpuev_[a-z_]*\);/\1/p' "$root/src/gpuev.map" | sort)

echo 'that DLL on the fake driver, which MinGW builds, as it does the tool'
mingw=(x86_64-w64-mingw32-gcc -I"$root/include")
quietly "${mingw[@]}" -shared -static -pthread "$root"/tests/fake/*.c -o nvcuda.dll
quietly "${mingw[@]}" "$root"/tools/*.c prefix/lib/gpuev.lib -o prefix/bin/gpuev-info.exe
GPUEV_DRIVER=Z:$work/nvcuda.dll prints 'selftest: passed' "${wine[@]}" prefix/bin/gpuev-info.exe --selftest

echo 'Meson, by clang'
cat >cross.ini <<END
[binaries]
c = ['clang', '--target=x86_64-pc-windows-msvc', '-D_UCRT', '-fuse-ld=lld']
c_ld = 'lld-link'
ar = 'llvm-ar'
strip = 'llvm-strip'
[host_machine]
system = 'windows'
cpu_family = 'x86_64'
cpu = 'x86_64'
endian = 'little'
END
quietly meson setup --cross-file cross.ini meson "$root"
quietly meson compile -C meson
quietly "${strict[@]}" -fuse-ld=lld /Fefrom-meson.exe -- "$root/examples/overlap.c" meson/libgpuev.a
prints "$checksum" "${wine[@]}" from-meson.exe
