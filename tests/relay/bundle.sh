#!/bin/sh
# SPDX-License-Identifier: MIT
# Packs a MinGW build's programs with a small Wine and a relay to the Linux driver, so that ./run in
# the folder tests them on a Linux host's GPU. Needs Debian's wine64, wine64-tools and libwine-dev.
set -eu
if [ $# != 2 ] || [ ! -f "$1/tests/suite.exe" ]; then
    echo "usage: $0 MINGW-BUILD-FOLDER NEW-FOLDER, after \"make test-programs\" in the first" >&2
    exit 64
fi
here=$(realpath "$(dirname "$0")") build=$(realpath "$1") wine=/usr/lib/x86_64-linux-gnu/wine
mkdir "$2"
cd "$2"

cp "$build/tests/suite.exe" "$build"/.libs/*.dll "$build/tools/.libs/gpuev-info.exe" \
    "$build/examples/.libs/overlap.exe" "$here/../scripts/common.sh" .
cp "$here/run.sh" run

# Wine finds its parts by their paths relative to each other.
WINEPREFIX=$PWD/whole WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' /usr/lib/wine/wine64 wineboot --init
WINEPREFIX=$PWD/whole /usr/lib/wine/wineserver64 -w
mkdir -p lib prefix/drive_c/windows/system32
cp whole/*.reg prefix
sed -i '/^"TE\?MP"=/d' prefix/*.reg # run.sh chooses the folder
echo disable >prefix/.update-timestamp
rm -rf whole
cp --parents /usr/lib/wine/wine64 /usr/lib/wine/wineserver64 $wine/x86_64-unix/ntdll.so .
for table in l_intl locale sortdefault c_1252 c_437 c_20127 'norm*'; do
    find /usr/share/wine/nls -name "$table.nls" -exec cp --parents {} . \;
done
for dll in ntdll kernel32 kernelbase msvcrt ucrtbase apisetschema advapi32 sechost; do
    cp --parents $wine/x86_64-windows/$dll.dll .
done
ldd $wine/x86_64-unix/ntdll.so | awk '/unwind|lzma/ { print $3 }' | xargs cp -L -t lib

printf '#include "%s"\n#define X(name, ...) @ stdcall name() relay_##name;\nALL_SYMBOLS(X)\n' \
    "$here/../support/driver_api.h" | cc -E -P -I"$here/../../include" - | tr ';' '\n' |
    sed -n 's/relay_cuIpcOpenEventHandle/relay_import/; s/^ *@/@/p' >nvcuda.spec
winegcc-stable -m64 -shared -I"$here/../../include" "$here/relay.c" nvcuda.spec -ldl -o nvcuda.dll
mv nvcuda.dll.so prefix/drive_c/windows/system32/nvcuda.dll
rm nvcuda.spec
