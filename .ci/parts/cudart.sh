# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# gpuev-cudart with each compiler and linker, built with LTO, and beside the real runtime.
. "$(dirname "$0")/../common.sh"
need clang lld cmake

# in_each_link FOLDER COMPILER LINKERS
in_each_link() {
    quietly env -C "$1" CC="$2" LINKERS="$3" "$root/tests/run/cudart.sh"
    echo "($*) $(tail -n 1 log)"
}

configure build --prefix="$work/prefix"
quietly make -C build install tests/fake/libcuda.la
if nm -D prefix/lib/libgpuev.so prefix/lib/gpuev/libgpuev-run.so | grep -E ' cu(da)?[A-Z]'; then
    die 'a library names a CUDA symbol'
fi
in_each_link build gcc lld # "make check" has gcc with GNU ld
in_each_link build clang 'bfd lld'

configure lto CFLAGS='-O1 -flto'
quietly make -C lto all tests/fake/libcuda.la tests/run/waiter
in_each_link lto gcc bfd
LD_LIBRARY_PATH=lto/tests/fake/.libs prints ']: paced' lto/run/gpuev-run --report lto/tests/run/waiter start

if ! command -v nvcc >/dev/null; then
    from_conda cuda cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cccl cuda-version=12.4
    PATH=$PATH:$work/cuda/bin
fi
echo "the real runtime, with no GPU and on the fake driver: $(nvcc --version | grep -o 'release [0-9.]*')"
export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig CUDA_VISIBLE_DEVICES=''
read -ra flags < <(pkg-config --libs gpuev-cudart)
nvcc -c "$root/tests/run/kernels.cu"
cudart=$(nvcc --dryrun kernels.o 2>&1 | grep -o -- '-L[^" ]*' | grep -v stubs | tail -n 1)
export LD_LIBRARY_PATH=$work/prefix/lib:${cudart#-L}
nvcc kernels.o -o kernels
said=$(./kernels)

# The runtime initialises the fake driver, and then finds that it can run nothing there.
has_constructor() {
    [ "$("$1" 2>&1)" = "$said" ] || die "$1 does not print what the plain program does"
    CUDA_VISIBLE_DEVICES=0 is_paced "$1"
}
[ "$(prefix/bin/gpuev-run ./kernels 2>&1)" = "$said" ] || die 'gpuev-run changes what the program prints'
CUDA_VISIBLE_DEVICES=0 is_paced prefix/bin/gpuev-run ./kernels
quietly nvcc kernels.o "${flags[@]}" -o kernels
has_constructor ./kernels
quietly nvcc -cudart shared "${flags[@]}" kernels.o -o kernels
has_constructor ./kernels
quietly clang++ -fuse-ld=lld kernels.o "$cudart" -lcudart_static "${flags[@]}" -o kernels
has_constructor ./kernels
quietly cmake -S "$root/.ci/client/cuda" -B by-cmake -DCMAKE_PREFIX_PATH="$work/prefix"
quietly cmake --build by-cmake
has_constructor by-cmake/kernels
