# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Each way of using the library from outside its tree.
. "$(dirname "$0")/../common.sh"
need clang cmake man-db

echo 'installed from a clone, moved, and uninstalled'
quietly git clone "file://$root" clone
quietly clone/bootstrap
quietly env -C clone ./configure --prefix="$work/prefix" --without-cuda
quietly make -C clone install amalgamation
mv prefix moved
use_installed "$work/moved"
prints "$work/moved/include" env PKG_CONFIG_PATH="$work/moved/lib/pkgconfig" \
    pkg-config --define-prefix --cflags gpuev
mv moved prefix

echo "the injected library's imports, which have no versions"
injected=prefix/lib/gpuev/libgpuev-run.so
loads_on_glibc_2_17 $injected
# Each gets the oldest version of its name, which must be the same function as the newest.
# The oldest memcpy differs only in that it allows an overlap.
changed=$(comm -12 <(nm -Du --format=just-symbols $injected | sort) <(nm -D --defined-only \
    "$(gcc -print-file-name=libc.so.6)" | sed 's/@.*//' | sort -u | cut -d' ' -f3 | sort | uniq -d))
[ "${changed:-memcpy}" = memcpy ] || die "glibc has more than one function by each of these names: $changed"

quietly cc "$root/examples/decoder.c" -Iprefix/include -Lprefix/lib -lgpuev -o decoder
prints '100 tokens on the CPU' env LD_LIBRARY_PATH=prefix/lib ./decoder

echo 'the same with a multiarch libdir'
multiarch=lib/$(gcc -print-multiarch)
rm clone/packaging/gpuev{.pc,-config.cmake} clone/run/{gpuev-cudart.pc,gpuev_run-launcher.o}
quietly make -C clone install libdir="$work/prefix/$multiarch" DESTDIR="$work/staged"
use_installed "$work/staged$work/prefix" "$work/staged$work/prefix/$multiarch"

echo 'what the CMake package accepts and refuses'
ask_cmake() {
    rm -rf asked
    cmake -S "$root/.ci/client/installed" -B asked -DCMAKE_PREFIX_PATH="$work/prefix" "$@" >asked.log 2>&1
}
for wanted in "0.0...$version" '0.1...<9' "$version;EXACT" 'COMPONENTS;shared;OPTIONAL_COMPONENTS;other'; do
    ask_cmake -DWANTED="$wanted" || die "find_package refuses $wanted: $(cat asked.log)"
done
for option in WANTED=9 "WANTED=0.0...<$version" WANTED=0.0...0.0.9 'WANTED=COMPONENTS;other' POINTER_SIZE=4; do
    if ask_cmake "-D$option" || ! grep -q find_package asked.log; then die "find_package accepts $option"; fi
done
sed -n 's/^ *\(gpuev_[a-z_]*\);/\1/p' clone/src/gpuev.map | quietly xargs man -M prefix/share/man -w 3
quietly man -M prefix/share/man -w gpuev gpuev-info gpuev-run

echo 'the installed C++ headers'
echo '#include <gpuev_coro.hpp>' | c++ -std=c++20 -Iprefix/include -fsyntax-only -x c++ -

echo 'the amalgamation, and two plugins beside a host that links the shared library'
cp clone/amalgamation/gpuev.[ch] clone/.ci/client/plugin.c .
for compiler in gcc clang; do
    [ -z "$($compiler -c gpuev.c 2>&1)" ] || die "$compiler is not silent on the amalgamation"
    $compiler -std=c11 -O2 -Wall -Wextra -Wconversion -Werror -DCUDA_API_PER_THREAD_DEFAULT_STREAM -c gpuev.c
    $compiler -shared -fPIC -pthread -DGPUEV_EMBED plugin.c gpuev.c -o "$compiler.so" -ldl
    [ "$(nm -D --defined-only --format=just-symbols "$compiler.so")" = plugin_finish ] ||
        die "$compiler.so exports more than its own function"
done
quietly cc -shared -fPIC -pthread -DGPUEV_EMBED -I. clone/examples/plugin/plugin.c gpuev.c -o example.so -ldl
quietly cc clone/examples/plugin/host.c -o host -ldl
prints 'the most from 77031' ./host ./example.so
quietly make -C clone tests/fake/libcuda.la
cc "$root/.ci/client/copies.c" -Iprefix/include -Lprefix/lib -lgpuev -ldl -o copies
prints 'each has its own copy' env LD_LIBRARY_PATH="prefix/lib:$work/clone/tests/fake/.libs" \
    ./copies ./gcc.so ./clang.so

echo 'a fully static program'
quietly cc -static clone/examples/overlap.c -Iprefix/include prefix/lib/libgpuev.a -pthread -o static
prints 'statically linked' env GPUEV_DRIVER="$work/clone/tests/fake/.libs/libcuda.so.1" ./static
prints "$checksum" ./static

quietly make -C clone uninstall
[ -z "$(find prefix ! -type d -o -name '*gpuev*')" ] || die "make uninstall left $(find prefix ! -type d)"
