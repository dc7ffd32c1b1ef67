# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the parts of CI share. Each part starts in an empty folder of its own, $work.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
MAKEFLAGS=-j$(nproc)
export MAKEFLAGS DEBIAN_FRONTEND=noninteractive

die() {
    echo "FAIL: $*" >&2
    exit 1
}

# Shows a command's output only if it fails.
quietly() {
    "$@" >"$work/log" 2>&1 || {
        tail -n 60 "$work/log" >&2
        die "$*"
    }
}

# Installs those of the Debian packages that are missing.
need() {
    if [ "$(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed)" -lt $# ]; then
        quietly apt-get update
        quietly apt-get install -y --no-install-recommends "$@"
    fi
}

# configure FOLDER [ARGUMENT...]: configures a new build folder, with no toolkit unless told.
configure() {
    mkdir "$1"
    quietly env -C "$1" "$root/configure" --without-cuda "${@:2}"
}

# run_tests FOLDER: "make check" there, with the counts of its tests.
run_tests() {
    local status=0
    quietly make -C "$1" test-programs
    make -C "$1" check >"$work/log" 2>&1 || status=$?
    make -s -C "$1" check-summary | grep -v ^skipped: | sed "s|^|($1) |"
    return $status
}

# prints TEXT COMMAND...
prints() {
    quietly "${@:2}"
    grep -qF -- "$1" "$work/log" || die "${*:2} did not print \"$1\": $(cat "$work/log")"
}

# code_of PAGE...: writes each block of code here, to a file that ends in the name of its language.
code_of() {
    awk '/^```[a-z]+$/ { page = FILENAME; gsub(/.*\/|\.md$/, "", page); file = page "-" FNR "." substr($0, 4); next }
         /^```/ { file = "" } file { print >file }' "$@"
}

# shellcheck disable=SC2034
version=$(sed -n 's/^#define GPUEV_VERSION "\(.*\)"/\1/p' "$root/include/gpuev.h")
checksum=$(sed -n "s/^checksum='\(.*\)'/\1/p" "$root/tests/scripts/common.sh")

# by_pkg_config PREFIX LIBDIR [OPTION...]: builds and runs the example.
by_pkg_config() {
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=${2:+$2/pkgconfig} \
        pkg-config ${1:+--define-variable=prefix="$1"} "${@:3}" --cflags --libs gpuev)
    quietly cc "$root/examples/overlap.c" "${flags[@]}" -o "$work/by-pkg-config"
    prints "$checksum" env LD_LIBRARY_PATH="$2" "$work/by-pkg-config"
}

# by_cmake PREFIX KIND...: the same through gpuev::gpuev, and each kind of library.
by_cmake() {
    local kind client kinds="${*:2}"
    client=$(mktemp -d "$work/client-XXXXXX")
    quietly cmake -S "$root/.ci/client/installed" -B "$client" -DCMAKE_PREFIX_PATH="$1" -DKINDS="${kinds// /;}"
    quietly cmake --build "$client"
    prints "$checksum" "$client/overlap"
    for kind in "${@:2}"; do
        prints "$checksum" "$client/overlap-$kind"
        case $kind:$(readelf -d "$client/overlap-$kind") in
        static:*libgpuev*) die 'gpuev::static is shared' ;;
        static:* | shared:*'[libgpuev.so.0]'*) ;;
        *) die 'gpuev::shared is static' ;;
        esac
    done
}

# is_paced COMMAND...: on the fake driver, the command prints one report of a paced driver.
is_paced() {
    if [ ! -d "$work/fake" ]; then
        mkdir "$work/fake"
        quietly cc -shared -fPIC -pthread -fvisibility=hidden -D_GNU_SOURCE -I"$root/include" \
            "$root"/tests/fake/*.c -Wl,-soname,libcuda.so.1 -o "$work/fake/libcuda.so.1"
    fi
    GPUEV_REPORT=1 LD_LIBRARY_PATH=$work/fake${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} prints ']: paced' "$@"
    [ "$(grep -c '^gpuev: ' "$work/log")" = 1 ] || die "$* prints more than one report"
}

cuda_user=("$root"/tests/run/client/{main,library}.c)

# launches LAUNCHER: that gpuev-run finds its library, which paces a plain program.
launches() {
    [ -x "$work/plain-user" ] || quietly cc "${cuda_user[@]}" -ldl -o "$work/plain-user"
    is_paced "$1" "$work/plain-user"
}

# cudart_by_pkg_config PREFIX LIBDIR: links a program with gpuev-cudart.
cudart_by_pkg_config() {
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=${2:+$2/pkgconfig} \
        pkg-config ${1:+--define-variable=prefix="$1"} --libs gpuev-cudart)
    quietly cc "${cuda_user[@]}" "${flags[@]}" -o "$work/cudart-user"
    LD_LIBRARY_PATH=$2 is_paced "$work/cudart-user"
}

# cudart_by_cmake OPTION...: the same through gpuev::cudart.
cudart_by_cmake() {
    local client user
    client=$(mktemp -d "$work/client-XXXXXX")
    quietly cmake -S "$root/.ci/client/cudart" -B "$client" "$@"
    quietly cmake --build "$client"
    for user in plain static shared; do
        is_paced "$client/$user-user"
    done
    if nm -D --defined-only "$client/libshared.so" | grep gpuev; then die 'a library exports the above'; fi
}

# use_installed [PREFIX [LIBDIR]]: all of those, for an installation with both kinds.
use_installed() {
    launches "${1:+$1/bin/}gpuev-run"
    by_pkg_config "${1-}" "${2-${1:+$1/lib}}"
    by_cmake "${1-}" shared static
    cudart_by_pkg_config "${1-}" "${2-${1:+$1/lib}}"
    cudart_by_cmake -DCMAKE_PREFIX_PATH="${1-}"
}

# fits_glibc_2_17 FILE...
fits_glibc_2_17() {
    local newest
    newest=$({ echo GLIBC_2.17 && readelf -V "$@"; } | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
    [ "$newest" = GLIBC_2.17 ] || die "$* needs $newest"
}

# loads_on_glibc_2_17 LIBRARY: that libgpuev-run.so paces a program there, and waits are slept.
loads_on_glibc_2_17() {
    local sysroot=$work/glibc/x86_64-conda-linux-gnu/sysroot old_gcc
    if [ ! -d "$work/glibc" ]; then
        from_conda glibc sysroot_linux-64=2.17
        old_gcc=(gcc --sysroot="$sysroot" -isystem "$sysroot/usr/include" -B"$sysroot/usr/lib64"
            -L"$sysroot/usr/lib64" -L"$sysroot/lib64" -pthread -D_GNU_SOURCE -I"$root/include")
        quietly "${old_gcc[@]}" -shared -fPIC -fvisibility=hidden "$root"/tests/fake/*.c -ldl \
            '-Dmemfd_create(name, flags)=-1' -Wl,-soname,libcuda.so.1 -o "$work/glibc/libcuda.so.1"
        # When it is run as a command, that dynamic linker breaks a PIE that is not also -fPIC.
        quietly "${old_gcc[@]}" -fPIC "$root"/tests/{run/waiter,support/{gpu,host,posix}}.c -ldl \
            -ffunction-sections -Wl,--gc-sections -o "$work/glibc/waiter"
    fi
    CUDA_INJECTION64_PATH=$(realpath "$1") GPUEV_REPORT=1 FAKE_CUDA_WAITS=spin LD_BIND_NOW=1 \
        prints ' s, and slept for ' "$sysroot/lib64/ld-linux-x86-64.so.2" --inhibit-cache \
        --library-path "$sysroot/lib64:$work/glibc" "$work/glibc/waiter" start wait
    echo "(glibc 2.17) $1: $(grep -o 'paced.*' "$work/log")"
}

# compiles_silently COMPILER...: makes gpuev.o as the manual says, and also with every warning on.
compiles_silently() {
    local strict=(-W{all,extra,pedantic,conversion,shadow,cast-qual,cast-align,write-strings,undef,vla}
        -W{strict-prototypes,missing-prototypes,missing-declarations,old-style-definition,format=2}
        -W{redundant-decls,nested-externs,pointer-arith,double-promotion,implicit-fallthrough})
    "$@" -std=c11 -O2 "${strict[@]}" -Werror -I"$root/include" -c "$root/src/gpuev.c"
    [ -z "$("$@" -I"$root/include" -c "$root/src/gpuev.c" 2>&1)" ] || die "$* is not silent"
}

# meson_client FOLDER [OPTION...]: builds a project that has the checkout as a subproject.
meson_client() {
    mkdir -p "$1-source/subprojects"
    ln -s "$root" "$1-source/subprojects/gpuev"
    cp "$root"/{.ci/client/subproject/meson.build,examples/overlap.c,.ci/client/plugin.c} "$1-source"
    quietly meson setup --fatal-meson-warnings "${@:2}" "$1" "$1-source"
    quietly meson compile -C "$1"
}

# from_conda FOLDER PACKAGE...
from_conda() {
    command -v micromamba >/dev/null || die "installing ${*:2} needs micromamba"
    quietly micromamba create -y -p "$work/$1" -c conda-forge "${@:2}"
}

# With random addresses, about one start in 2,500 finds the place of Wine's shared page taken.
wine=(setarch -R /usr/lib/wine/wine64)
start_wine() {
    export WINEPREFIX=$work/wine WINEDEBUG=-all WINESERVER=/usr/lib/wine/wineserver64
    trap '$WINESERVER -k || true; $WINESERVER -w; rm -rf "$work"' EXIT
    mkdir "$WINEPREFIX"
    $WINESERVER -p
    WINEDLLOVERRIDES='mscoree,mshtml=' quietly "${wine[@]}" wineboot --init
}

# with_own_check FOLDER [CONFIGURE-ARGUMENT...]: tests a target for which Debian has no Check.
with_own_check() {
    local apt=(apt-get -oDir::Etc::SourceList=/dev/null -oDir::Etc::SourceParts="$work/apt"
        -oDir::State::Lists="$work/apt/lists" -oDir::Cache="$work/apt")
    if [ ! -d apt ]; then
        need dpkg-dev
        mkdir -p apt/lists/partial
        sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >apt/source.sources
        quietly "${apt[@]}" update
        quietly "${apt[@]}" source --download-only check
        tar -xf check_*.orig.tar.gz
        quietly autoreconf --install check-*/
    fi
    mkdir "check-for-$1"
    quietly env -C "check-for-$1" "$work"/check-[0-9]*/configure "${@:2}" --prefix="$work/$1-root" \
        --disable-shared --disable-subunit --disable-build-docs
    quietly make -C "check-for-$1" install SUBDIRS='lib src .'
    configure "$@" CXX=no PKG_CONFIG_LIBDIR="$work/$1-root/lib/pkgconfig"
    run_tests "$1"
}

need gcc g++ libc6-dev make autoconf automake libtool pkg-config check libuv1-dev git python3
[ -f "$root/configure" ] || quietly "$root/bootstrap"
