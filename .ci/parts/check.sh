# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The README's commands.
. "$(dirname "$0")/../common.sh"

echo 'in one folder, each after the others'
quietly git clone "file://$root" clone
(
    export CFLAGS=-O0
    cd clone
    prints "$checksum" ./bootstrap demo
    quietly ./bootstrap
    quietly ./configure --without-cuda --prefix="$work/prefix"
    quietly make
    rm -r build
    prints "$checksum" ./bootstrap demo
    prints ' 0 failed' ./bootstrap check
    quietly make install dist
)
[ -f prefix/lib/libgpuev.so ] || die 'bootstrap lost the options that configure was given'
if tar -tzf clone/gpuev-*.tar.gz | grep -E '\.(log|trs)$'; then die 'the tarball has the results above'; fi

"$root/bootstrap" demo
"$root/bootstrap" check
