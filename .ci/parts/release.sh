# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The tarball, reproducibility and the ABI.
. "$(dirname "$0")/../common.sh"
need abigail-tools

configure first
quietly make -C first distcheck
grep 'ready for distribution' "$work/log"

echo 'the tarball, with a C compiler, make and the standard utilities alone'
mkdir tools bare
for tool in sh make cc as ld ar ranlib nm awk basename cat chmod cmp cp cut diff dirname expr \
    find grep head ln ls mkdir mv rm rmdir sed sleep sort touch tr uname uniq; do
    ln -s "$(command -v $tool)" tools
done
tar -xzf first/gpuev-*.tar.gz -C bare --strip-components=1
quietly env -C bare PATH="$work/tools" ./configure --without-cuda
quietly env -C bare PATH="$work/tools" make install DESTDIR="$work/installed"

echo "the tarball's drop-in"
quietly cc "$root/examples/overlap.c" bare/amalgamation/gpuev.c -Ibare/amalgamation -pthread -ldl -o dropped-in
prints "$checksum" ./dropped-in

echo 'the tarball holds each file once, and is the same whenever and however it is made'
if tar -tvzf first/gpuev-*.tar.gz | grep '^[hl]'; then die 'the tarball has links'; fi
mkdir patched
(umask 077 && tar -xzf first/gpuev-*.tar.gz -C patched --strip-components=1 --no-same-permissions)
twice=$(cd patched && find . -type f -size +0 ! -name README ! -path './amalgamation/*' -exec md5sum {} + | sort | uniq -Dw32)
[ -z "$twice" ] || die "the tarball has copies: $twice"
quietly env -C patched ./configure --without-cuda
(umask 077 && TZ=Asia/Tokyo quietly make -C patched dist)
cmp first/gpuev-*.tar.gz patched/gpuev-*.tar.gz

echo 'a patch reaches the drop-in'
echo '/* patched */' >>patched/src/base/heap.h
quietly make -C patched all-local
prints '/* patched */' cat patched/amalgamation/gpuev.c

echo 'two build folders, with the toolkit if there is one and without'
configure second-folder --with-cuda=auto
quietly make -C first
quietly make -C second-folder
for library in libgpuev.so.0 libgpuev.a; do
    cmp {first,second-folder}/.libs/$library
    cmp {first,bare}/.libs/$library
done
for file in gpuev-run libgpuev-run.so libgpuev-cudart.a; do
    cmp {first,second-folder}/run/$file
    cmp {first,bare}/run/$file
done

echo 'the ABI'
quietly make -C first current.abi
abidiff --no-added-syms "$root/packaging/libgpuev.abi" first/current.abi
# Filters can blind abidiff to a structure's layout, so prove that it sees one change.
sed "/name='gpuev_completion' size-in-bits/s/'128'/'192'/" first/current.abi >broken.abi
if abidiff --no-added-syms "$root/packaging/libgpuev.abi" broken.abi >/dev/null; then
    die 'abidiff does not notice a structure that grew'
fi
