#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs the Windows programs of this folder on this Linux host's GPU, and fails if there is none.
cd "$(dirname "$0")" || exit 1
# shellcheck source=../scripts/common.sh
. ./common.sh

cp -R prefix "$scratch"
cp usr/lib/*/wine/x86_64-windows/*.dll "$scratch/prefix/drive_c/windows/system32"
mkdir "$scratch/prefix/dosdevices"
ln -s ../drive_c "$scratch/prefix/dosdevices/c:"
ln -s / "$scratch/prefix/dosdevices/z:"
export WINEPREFIX="$scratch/prefix" WINESERVER="$PWD/usr/lib/wine/wineserver64" WINEDEBUG=-all
export LD_LIBRARY_PATH="$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export WINETEMP="Z:$scratch" WINETMP="Z:$scratch"
# Random addresses can take the place of a page that Wine needs.
export TEST_WRAPPER="setarch -R $PWD/usr/lib/wine/wine64"

show 0 'selftest: passed' run gpuev-info.exe --selftest
show 0 "$checksum" run overlap.exe "$scratch/image.pgm"
also 'state:    ready'
show 0 "$checksum" run CUDA_VISIBLE_DEVICES= overlap.exe "$scratch/image.pgm"
also 'state:    no-device'
suite ./suite.exe require-gpu
"$WINESERVER" -w
finish
