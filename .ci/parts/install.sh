# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What CMake and Meson install from the tarball, beside what Autotools does, used with the source gone.
. "$(dirname "$0")/../common.sh"
need cmake meson

mkdir source && tar -C source --strip-components=1 -xzf "$(tarball)"
with_cmake() {
    quietly cmake -S source -B "build-$1" -DCMAKE_INSTALL_LIBDIR=lib "${@:2}"
    quietly cmake --build "build-$1"
    quietly cmake --install "build-$1" --prefix "$work/before/$1"
}
with_cmake static
with_cmake shared -DBUILD_SHARED_LIBS=ON
with_cmake multiarch -DGPUEV_SHARED=ON -DCMAKE_INSTALL_LIBDIR="lib/$(gcc -print-multiarch)"
for kind in static shared; do
    quietly cmake --install "build-$kind" --prefix "$work/before/both"
    quietly meson setup --fatal-meson-warnings --prefix="$work/before/meson-$kind" --libdir=lib \
        -Ddefault_library=$kind "build-meson-$kind" source
    quietly meson install -C "build-meson-$kind"
done
echo "Meson's default build is optimised, and the same in any folder"
prints ' -O3 ' cat build-meson-shared/compile_commands.json
cp -R source build-source-copy
quietly meson setup --prefix="$work/again" --libdir=lib -Ddefault_library=shared build-source-copy/{build,}
quietly meson install -C build-source-copy/build
cmp {before/meson-shared,again}/lib/libgpuev.so
cmp {before/meson-shared,again}/bin/gpuev-info
cmp {before/meson-shared,again}/lib/gpuev/libgpuev-run.so
quietly env -C source ./configure --without-cuda --prefix="$work/before/autotools"
quietly make -C source install
rm -rf source build-*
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

echo 'each installation, after a move'
by_cmake "$work/static" static
by_cmake "$work/shared" shared
by_cmake "$work/multiarch" shared
by_cmake "$work/both" shared static
by_pkg_config '' "$work/static/lib" --static
by_pkg_config '' "$work/shared/lib"
by_pkg_config '' "$work/multiarch/lib/$(gcc -print-multiarch)"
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
[ "$(nm -D --defined-only --format=just-symbols parent/libparent.so)" = plugin_finish ] ||
    die 'the private copy is exported'
