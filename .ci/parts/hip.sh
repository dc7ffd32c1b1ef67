# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# AMD's real runtimes over the simulated device; Debian's ROCm 5, and its headers.
. "$(dirname "$0")/../common.sh"

from_conda rocm-6.0 hip-runtime-amd=6.0.2
from_conda rocm-6.3 hip-runtime-amd=6.3.3
configure hip --with-hip="$work/rocm-6.3:$work/rocm-6.0"
quietly make -C hip test-programs
make -C hip check TESTS=tests/scripts/hip.sh >"$work/log" 2>&1 || true
"$root/tests/scripts/summary.sh" hip/tests/scripts/hip.log | sed 's/^/(hip) /'

"$root/tests/hip/sim/topology.sh" topology
simulated=(LD_PRELOAD="$work/hip/tests/hip/.libs/sim.so" KFD_TOPOLOGY="$work/topology" HSA_ENABLE_SDMA=0
    LD_LIBRARY_PATH="$work/rocm-6.3/lib:$work/hip/.libs")

echo 'the syncs in C++'
quietly g++ -std=c++17 -Wall -Werror -I"$root/include" "$root/tests/hip/syncs.cpp" hip/.libs/libgpuev.so \
    rocm-6.3/lib/libamdhip64.so.6 -Wl,--allow-shlib-undefined -o syncs
prints '0 finished early, and 6 in the end' env "${simulated[@]}" timeout 300 ./syncs

echo 'the Python package'
need libpython3-dev python3-pytest
cp -r "$root/bindings/python/gpuev" .
cc -shared -fPIC -DGPUEV_EMBED -I"$root/include" -I/usr/include/python3.11 "$root"/bindings/python/native/*.c \
    -D_GNU_SOURCE "$root"/{src/gpuev,run/say,run/hang*}.c -o gpuev/_core.abi3.so
prints '1 passed' env GPUEV_TEST=rocm "${simulated[@]}" timeout 300 /usr/bin/python3 -B -m pytest -q \
    -p no:cacheprovider "$root/bindings/python/tests"

# Unpacked and not installed, so that the other parts find no runtime.
quietly apt-get update
quietly apt-get download libamdhip64-dev libamdhip64-5 libhsa-runtime-dev libhsa-runtime64-1 libhsakmt1
for package in ./*.deb; do dpkg -x "$package" debian; done
export LD_LIBRARY_PATH=$work/hip/.libs

echo "our declarations against Debian's headers"
quietly g++ -std=c++17 -Wall -Werror -I"$root/include" -isystem debian/usr/include \
    "$root/tests/hip/hip_h.cpp" hip/.libs/libgpuev.so -O2 -o proof
./proof || die "a HIP type does not choose the HIP backend in C++"

echo 'ROCm 5 falls back, and says why'
need libnuma1 libdrm-amdgpu1 libelf1 libamd-comgr2
LD_LIBRARY_PATH+=:$work/debian/usr/lib/x86_64-linux-gnu
prints 'the CPU: done' hip/examples/any-gpu
hip/tools/.libs/gpuev-info --hip >said || true
grep -q 'ROCm 5 is too old' said || die "gpuev-info said: $(cat said)"
