# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Each way of using the library from outside its tree: installed by each build, and as source.
. "$(dirname "$0")/../common.sh"
need clang cmake meson man-db

exports_one_function() {
    [ "$(nm -D --defined-only --format=just-symbols "$1")" = plugin_finish ] ||
        die "$1 exports more than its own function"
}

# are_private PLUGIN PLUGIN: beside each other and a host that links the shared library.
are_private() {
    exports_one_function "$1"
    exports_one_function "$2"
    [ -x copies ] || cc "$root/.ci/client/copies.c" -Iautotools/include -Lautotools/lib -lgpuev -ldl -o copies
    prints 'each has its own copy' env LD_LIBRARY_PATH="autotools/lib:$work/fake" ./copies "$@"
}

# ---- Installed ----

echo 'Autotools, from a clone, with an ordinary libdir and a multiarch one'
multiarch=lib/$(gcc -print-multiarch)
quietly git clone "file://$root" clone
quietly clone/bootstrap
quietly env -C clone ./configure --prefix="$work/before/autotools" --without-cuda
mkdir source
quietly make -C clone dist
tar -C source --strip-components=1 -xzf clone/gpuev-*.tar.gz
quietly make -C clone install amalgamation
rm clone/packaging/gpuev{.pc,-config.cmake} clone/run/{gpuev-cudart.pc,gpuev_run-launcher.o}
quietly make -C clone install libdir="$work/before/autotools/$multiarch" DESTDIR="$work/staged"

echo 'CMake and Meson, from the tarball, and each static build with LTO'
# with_cmake FOLDER PREFIX OPTION...
with_cmake() {
    quietly cmake -S source -B "$1" -DCMAKE_INSTALL_LIBDIR=lib "${@:3}"
    quietly cmake --build "$1"
    quietly cmake --install "$1" --prefix "$work/before/$2"
}
with_cmake build-static static -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON
with_cmake build-shared shared -DBUILD_SHARED_LIBS=ON
for kind in static shared; do
    quietly cmake --install "build-$kind" --prefix "$work/before/both"
done
with_cmake build-shared multiarch -DBUILD_SHARED_LIBS=OFF -DGPUEV_SHARED=ON -DCMAKE_INSTALL_LIBDIR="$multiarch"

# with_meson SOURCE FOLDER PREFIX OPTION...
with_meson() {
    quietly meson setup --fatal-meson-warnings --prefix="$work/before/$3" --libdir=lib "${@:4}" "$2" "$1"
    quietly meson install -C "$2"
}
with_meson source build-meson-static meson-static -Db_lto=true
with_meson source build-meson meson-shared -Ddefault_library=shared
for archive in before/{,meson-}static/lib/libgpuev{,-cudart}.a; do
    prints .gnu.lto_ readelf -SW "$archive"
done

echo "Meson's default build is optimised, and the same in any folder and beside the static kind"
prints ' -O3 ' cat build-meson/compile_commands.json
cp -R source build-source-copy
with_meson build-source-copy{,/build} meson-both -Ddefault_library=both
for file in lib/libgpuev.so bin/gpuev-info lib/gpuev/libgpuev-run.so; do
    cmp before/meson-{shared,both}/$file
done

quietly env -C source ./configure --without-cuda --disable-shared CFLAGS=-O0 --prefix="$work/before/no-shared"
quietly make -C source install-libLTLIBRARIES

# From here on each installation has been moved, and its source is gone.
rm -rf source build-*
mv clone moved-clone
mv before/* .

echo 'the same files, soname and symbol versions'
files() { find "$@" ! -type d ! -name '*.la' ! -name 'gpuev-s*.cmake' ! -name 'gpuev-cudart*.cmake' \
    ! -path '*/share/*' -printf '%P\n' | sort -u; }
interface() { readelf -d "$1" | grep -o 'soname.*' && nm -D --defined-only --format=just-symbols "$1"; }
diff <(files autotools) <(files both)
diff <(files autotools | grep -v cmake) <(files meson-static meson-shared)
for prefix in shared meson-shared; do
    diff <(interface autotools/lib/libgpuev.so) <(interface $prefix/lib/libgpuev.so)
done

echo 'each installation'
use_installed "$work/autotools"
use_installed "$work/staged$work/before/autotools" "$work/staged$work/before/autotools/$multiarch"
prints "$work/autotools/include" env PKG_CONFIG_PATH="$work/autotools/lib/pkgconfig" \
    pkg-config --define-prefix --cflags gpuev
by_cmake "$work/static" static
by_cmake "$work/shared" shared
by_cmake "$work/multiarch" shared
by_cmake "$work/both" shared static
by_pkg_config '' "$work/static/lib" --static
by_pkg_config '' "$work/shared/lib"
by_pkg_config '' "$work/multiarch/$multiarch"
by_pkg_config "$work/meson-static" "$work/meson-static/lib" --static
by_pkg_config "$work/meson-shared" "$work/meson-shared/lib"
for prefix in static shared; do
    cudart_by_cmake -DCMAKE_PREFIX_PATH="$work/$prefix"
    cudart_by_pkg_config '' "$work/$prefix/lib"
    cudart_by_pkg_config "$work/meson-$prefix" "$work/meson-$prefix/lib"
done
for prefix in static shared multiarch meson-static meson-shared; do
    prints "Version: $version" find $prefix -name gpuev.pc -exec cat {} +
    prints "gpuev-info $version" $prefix/bin/gpuev-info --version
    launches $prefix/bin/gpuev-run
    [ "$(find $prefix -name libgpuev-run.so -exec nm -D --defined-only --format=just-symbols {} +)" = \
        InitializeInjection ] || die "$prefix's injected library exports more than its entry point"
done

echo 'two plugins that link a static library'
for prefix in autotools no-shared static meson-static meson-both; do
    quietly cc -shared -fPIC -pthread -Iautotools/include "$root/.ci/client/plugin.c" $prefix/lib/libgpuev.a \
        -ldl -o $prefix.so
    cp $prefix.so second.so
    are_private ./$prefix.so ./second.so
done
quietly cmake -S "$root/.ci/client/cxx" -B cxx -DCMAKE_PREFIX_PATH="$work/autotools"
quietly cmake --build cxx
if nm -DC --defined-only cxx/libplugin.so | grep -E 'gpuev::|^[^(<]* gpuev_[a-z_]*$'; then
    die 'a C++ plugin exports the above'
fi

echo "the injected library's imports, which have no versions"
injected=autotools/lib/gpuev/libgpuev-run.so
loads_on_glibc_2_17 $injected
# Each gets the oldest version of its name, which must be the same function as the newest.
# The oldest memcpy differs only in that it allows an overlap, and the oldest pthread_kill only in
# what it returns for a thread that has ended, which is ignored.
changed=$(comm -12 <(nm -Du --format=just-symbols $injected | sort) <(nm -D --defined-only \
    "$(gcc -print-file-name=libc.so.6)" | sed 's/@.*//' | sort -u | cut -d' ' -f3 | sort | uniq -d))
if grep -vxE 'memcpy|pthread_kill|' <<<"$changed"; then die 'glibc has more than one function by each name above'; fi

quietly cc "$root/examples/decoder.c" -Iautotools/include -Lautotools/lib -lgpuev -o decoder
prints '100 tokens on the CPU' env LD_LIBRARY_PATH=autotools/lib ./decoder

echo 'what the CMake package accepts and refuses'
ask_cmake() {
    rm -rf asked
    cmake -S "$root/.ci/client/installed" -B asked -DCMAKE_PREFIX_PATH="$work/autotools" "$@" >asked.log 2>&1
}
for wanted in "0.0...$version" '0.1...<9' "$version;EXACT" 'COMPONENTS;shared;OPTIONAL_COMPONENTS;other'; do
    ask_cmake -DWANTED="$wanted" || die "find_package refuses $wanted: $(cat asked.log)"
done
for option in WANTED=9 "WANTED=0.0...<$version" WANTED=0.0...0.0.9 'WANTED=COMPONENTS;other' POINTER_SIZE=4; do
    if ask_cmake "-D$option" || ! grep -q find_package asked.log; then die "find_package accepts $option"; fi
done
sed -n 's/^ *\(gpuev_[a-z_]*\);/\1/p' "$root"/src/gpuev.map | quietly xargs man -M autotools/share/man -w 3
quietly man -M autotools/share/man -w gpuev gpuev-info gpuev-run

echo 'the installed C++ headers'
echo '#include <gpuev_coro.hpp>' | c++ -std=c++20 -Iautotools/include -fsyntax-only -x c++ -

echo 'a fully static program'
quietly cc -static "$root"/examples/overlap.c -Iautotools/include autotools/lib/libgpuev.a -pthread -o all-static
prints 'statically linked' env GPUEV_DRIVER="$work/fake/libcuda.so.1" ./all-static
prints "$checksum" ./all-static

echo 'make uninstall'
cp -a autotools before
mv moved-clone clone
quietly make -C clone uninstall
left=$(find before/autotools -mindepth 1 '(' ! -type d -o -name '*gpuev*' ')')
[ -z "$left" ] || die "make uninstall left $left"

# ---- As source ----

echo 'the amalgamation, and two plugins that embed it'
cp clone/amalgamation/gpuev.[ch] clone/.ci/client/plugin.c .
for compiler in gcc clang; do
    [ -z "$($compiler -c gpuev.c 2>&1)" ] || die "$compiler is not silent on the amalgamation"
    $compiler -std=c11 -O2 -Wall -Wextra -Wconversion -Werror -DCUDA_API_PER_THREAD_DEFAULT_STREAM -c gpuev.c
    $compiler -shared -fPIC -pthread -DGPUEV_EMBED plugin.c gpuev.c -o "$compiler.so" -ldl
done
are_private ./gcc.so ./clang.so
quietly cc -shared -fPIC -pthread -DGPUEV_EMBED -I. "$root"/examples/plugin/plugin.c gpuev.c -o example.so -ldl
quietly cc "$root"/examples/plugin/host.c -o host -ldl
prints 'the most from 77031' ./host ./example.so

echo 'one source file, also after a precompiled header'
for compiler in gcc clang; do
    compiles_silently $compiler
    $compiler -include stdio.h -D_GNU_SOURCE -Wall -Werror -I"$root/include" -c "$root/src/gpuev.c"
    if $compiler -include stdio.h -I"$root/include" -c "$root/src/gpuev.c" 2>errors ||
        [ "$(grep -cE '(error|warning): ' errors)" != 1 ] || ! grep -q -- -D_GNU_SOURCE errors; then
        die "$compiler does not stop with one error that names the cure: $(cat errors)"
    fi
done

echo 'CMake, through FetchContent'
quietly cmake -S "$root/.ci/client/subproject" -B fetched -DBUILD_SHARED_LIBS=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
quietly cmake --build fetched
prints "$checksum" fetched/overlap
exports_one_function fetched/libplugin.so
prints 'Total Tests: 0' ctest --test-dir fetched -N
if grep '"command".*overlap\.c' fetched/compile_commands.json | grep -E -- ' -(W|std|f|D_GNU)'; then
    die 'our flags reach the client'
fi
quietly cmake --install fetched --prefix nothing
[ ! -e nothing ] || die 'the subproject installs something'
quietly cmake -S "$root/.ci/client/subproject" -B fetched-shared -DGPUEV_SHARED=ON
quietly cmake --build fetched-shared
prints "$checksum" fetched-shared/overlap
prints 'gpuev_event_new@GPUEV_0.1' nm -D fetched-shared/overlap

echo "Meson, as the fallback of dependency('gpuev')"
meson_client wrapped
prints "$checksum" wrapped/overlap
exports_one_function wrapped/libplugin.so
prints 'No tests defined' meson test -C wrapped
meson_client wrapped-shared -Dgpuev:default_library=shared
prints "$checksum" wrapped-shared/overlap
prints '[libgpuev.so.0]' readelf -d wrapped-shared/overlap

echo 'gpuev-cudart, from both'
[ -z "$(find fetched wrapped -name libgpuev-cudart.a -o -name '*gpuev-run*')" ] || die 'a part is built though nothing links it'
cudart_by_cmake -DSUBPROJECT=ON
cudart_by_cmake -DSUBPROJECT=ON -DGPUEV_SHARED=ON -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON
mkdir -p cudart-source/subprojects
ln -s "$root" cudart-source/subprojects/gpuev
ln -s "$root/tests/run/client" cudart-source/sources
cp "$root/.ci/client/cudart/meson.build" cudart-source
quietly meson setup --fatal-meson-warnings cudart cudart-source
quietly meson compile -C cudart
is_paced cudart/user

echo 'a parent that installs gpuev with itself'
parent() {
    rm -rf parent
    quietly cmake -S "$root/.ci/client/parent" -B parent "$@"
    cp "$work/log" said
}
for shared in OFF ON; do
    parent -DGPUEV_INSTALL=ON -DGPUEV_SHARED=$shared -DBUILD_SHARED_LIBS=$shared
    if grep Warning said; then die 'one copy draws a warning'; fi
    quietly cmake --build parent
    quietly cmake --install parent --prefix "$work/parent-$shared"
    rm -rf parent
    quietly cmake -S "$root/.ci/client/parent/user" -B "user-$shared" -DCMAKE_PREFIX_PATH="$work/parent-$shared"
    quietly cmake --build "user-$shared"
    prints "$checksum" "user-$shared/overlap"
done

echo 'a shared parent is warned of two copies, unless it keeps its own private'
parent -DBUILD_SHARED_LIBS=ON
prints 'GPUEV_SHARED' grep -A5 'CMake Warning' said
parent -DBUILD_SHARED_LIBS=ON -DLINK=PRIVATE
if grep Warning said; then die 'a private copy draws a warning'; fi
quietly cmake --build parent
exports_one_function parent/libparent.so

# ---- Last, since it damages the installations ----

echo 'the CMake package in share/gpuev, where vcpkg puts it'
for prefix in autotools both; do
    mkdir -p $prefix/share && mv $prefix/lib/cmake/gpuev $prefix/share
    by_cmake "$work/$prefix" shared static
    cudart_by_cmake -DCMAKE_PREFIX_PATH="$work/$prefix"
done
rm autotools/lib/libgpuev.*
if cmake -S "$root/.ci/client/installed" -B none -DCMAKE_PREFIX_PATH="$work/autotools" >said 2>&1 ||
    ! grep -q 'no library of gpuev' said; then
    die "a package with no library is found: $(cat said)"
fi
