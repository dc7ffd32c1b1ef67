# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The library inside someone else's build: by hand, by CMake and by Meson.
. "$(dirname "$0")/../common.sh"
need clang cmake meson

echo 'one source file, also after a precompiled header'
for compiler in gcc clang; do
    compiles_silently $compiler
    $compiler -include stdio.h -D_GNU_SOURCE -Wall -Werror -I"$root/include" -c "$root/src/gpuev.c"
    if $compiler -include stdio.h -I"$root/include" -c "$root/src/gpuev.c" 2>errors ||
        [ "$(grep -cE '(error|warning): ' errors)" != 1 ] || ! grep -q -- -D_GNU_SOURCE errors; then
        die "$compiler does not stop with one error that names the cure: $(cat errors)"
    fi
done

exports_one_function() {
    [ "$(nm -D --defined-only --format=just-symbols "$1")" = plugin_finish ] ||
        die "$1 exports more than its own function"
}

echo 'CMake, through FetchContent'
quietly cmake -S "$root/.ci/client/subproject" -B static -DBUILD_SHARED_LIBS=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
quietly cmake --build static
prints "$checksum" static/overlap
exports_one_function static/libplugin.so
prints 'Total Tests: 0' ctest --test-dir static -N
if grep '"command".*overlap\.c' static/compile_commands.json | grep -E -- ' -(W|std|f|D_GNU)'; then
    die 'our flags reach the client'
fi
quietly cmake --install static --prefix nothing
[ ! -e nothing ] || die 'the subproject installs something'
quietly cmake -S "$root/.ci/client/subproject" -B shared -DGPUEV_SHARED=ON
quietly cmake --build shared
prints "$checksum" shared/overlap
prints 'gpuev_event_new@GPUEV_0.1' nm -D shared/overlap

echo "Meson, as the fallback of dependency('gpuev')"
meson_client wrapped
prints "$checksum" wrapped/overlap
exports_one_function wrapped/libplugin.so
prints 'No tests defined' meson test -C wrapped
meson_client wrapped-shared -Dgpuev:default_library=shared
prints "$checksum" wrapped-shared/overlap
prints '[libgpuev.so.0]' readelf -d wrapped-shared/overlap

echo 'gpuev-cudart, from both'
[ -z "$(find static wrapped -name libgpuev-cudart.a -o -name '*gpuev-run*')" ] || die 'a part is built though nothing links it'
cudart_by_cmake -DSUBPROJECT=ON
cudart_by_cmake -DSUBPROJECT=ON -DGPUEV_SHARED=ON -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON
mkdir -p cudart-source/subprojects
ln -s "$root" cudart-source/subprojects/gpuev
ln -s "$root/tests/run/client" cudart-source/sources
cp "$root/.ci/client/cudart/meson.build" cudart-source
quietly meson setup --fatal-meson-warnings cudart cudart-source
quietly meson compile -C cudart
is_paced cudart/user
