# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# gpuev-cudart with each compiler and linker, with a linker that lacks --wrap, and on the real runtime.
. "$(dirname "$0")/../common.sh"
need clang lld cmake meson

configure build --prefix="$work/prefix"
quietly make -C build install tests/fake/libcuda.la
if nm -D prefix/lib/libgpuev.so | grep -E ' (__wrap_|__real_)?cu(da)?[A-Z]'; then
    die 'libgpuev names a CUDA symbol'
fi

echo 'gcc and clang, with GNU ld and lld'
for compiler in gcc clang; do
    quietly env -C build CC=$compiler LINKERS='bfd lld' "$root/tests/cudart/linking.sh"
    tail -n 1 log
done

echo 'a linker that has no --wrap'
cat >old-cc <<'END'
#!/bin/sh
case $* in *--wrap=*) echo 'ld: unknown option --wrap' >&2 && exit 1 ;; esac
exec cc "$@"
END
chmod +x old-cc
left_out='gpuev-cudart is left out'
mkdir old
prints "$left_out" env -C old "$root/configure" --without-cuda --prefix="$work/old-prefix" CC="$work/old-cc" CFLAGS=-O0
quietly make -C old install
prints "$left_out" env CC="$work/old-cc" cmake -S "$root" -B old-cmake -DCMAKE_BUILD_TYPE=Debug
quietly cmake --build old-cmake
quietly cmake --install old-cmake --prefix "$work/old-prefix"
prints "$left_out" env CC="$work/old-cc" meson setup --prefix="$work/old-prefix" old-meson "$root"
quietly meson install -C old-meson
[ -z "$(find old-prefix -name '*cudart*')" ] || die 'some of gpuev-cudart is installed'
if cmake -S "$root/.ci/client/cudart" -B refused -DCMAKE_PREFIX_PATH="$work/old-prefix" >said 2>&1 ||
    ! grep -q 'no component "cudart"' said; then
    die "a missing component is found: $(cat said)"
fi

if ! command -v nvcc >/dev/null; then
    from_conda cuda cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cccl cuda-version=12.4
    PATH=$PATH:$work/cuda/bin
fi
echo "the real runtime, with no GPU: $(nvcc --version | grep -o 'release [0-9.]*')"
export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig CUDA_VISIBLE_DEVICES=''
read -ra flags < <(pkg-config --libs gpuev-cudart)
nvcc -c "$root/.ci/client/cuda/sum.cu"
cudart=$(nvcc --dryrun sum.o 2>&1 | grep -o -- '-L[^" ]*' | grep -v stubs | tail -n 1)
export LD_LIBRARY_PATH=$work/prefix/lib:${cudart#-L}

quietly nvcc -std=c++17 -lib "$root"/tests/cudart/{abi.cu,twin/*.cu} -o twin.a
cp "$root/tests/cudart/compare.sh" .
quietly nvcc twin.a -o twin-static-plain
quietly nvcc twin.a "${flags[@]}" -o twin-static-wrapped
quietly clang++ twin.a "$cudart" -lcudart -o twin-shared-plain
quietly clang++ -fuse-ld=lld twin.a "${flags[@]}" "$cudart" -lcudart -o twin-shared-wrapped
./compare.sh no-gpu static shared

# An archive gives the linker a wrapper only for a call that was sent there.
nvcc sum.o -o sum
said=$(./sum)
reaches_thrust() {
    prints __wrap_cudaStreamSynchronize nm "$1"
    prints __wrap_cudaMemcpyAsync nm "$1"
    prints "$said" "$1"
}
for runtime in static shared; do
    quietly nvcc -cudart $runtime sum.o "${flags[@]}" -o sum
    reaches_thrust ./sum
done
for linker in bfd lld; do
    quietly g++ -fuse-ld=$linker sum.o "$cudart" -lcudart_static "${flags[@]}" -o sum
    reaches_thrust ./sum
done
quietly cmake -S "$root/.ci/client/cuda" -B by-cmake -DCMAKE_PREFIX_PATH="$work/prefix"
quietly cmake --build by-cmake
reaches_thrust by-cmake/sum
