# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The Python package: each way of installing it, and its tests on the oldest Python and the newest.
. "$(dirname "$0")/../common.sh"
need python3-pytest python3-uvloop mypy

from_conda oldest python=3.9 pytest uvloop setuptools pip
from_conda newest python pytest
from_conda free python-freethreading pytest setuptools pip
oldest=$work/oldest/bin/python
# install PYTHON FOLDER WHAT
install() { quietly "$1" -m pip install --no-index --no-build-isolation --target "${@:2}"; }
configure build
quietly make -C build tests/fake/libcuda.la

echo 'the sdist, and the portable wheel, which the newest Python builds'
quietly make -C build wheel
install "$oldest" from-sdist build/dist/*.tar.gz
install "$oldest" from-wheel build/dist/*-cp39-abi3-manylinux2014_x86_64*.whl
install free/bin/python free-threaded build/dist/*.tar.gz
extension=from-wheel/gpuev/_core.abi3.so
fits_glibc_2_17 $extension
[ "$(nm -D --defined-only $extension | grep -c ' T [^_]')" = 1 ] || die 'the extension exports more than its entry point'
if readelf -d $extension | grep PATH; then die 'the extension names a folder of the builder'; fi
prints 'License: MIT' cat from-wheel/*-info/METADATA
prints '# gpuev for Python' cat from-wheel/*-info/METADATA
if grep -E '\]\([^#]' from-wheel/*-info/METADATA; then die "the wheel's README links to a file that it lacks"; fi
cmp "$root/COPYING" from-wheel/*-info/licenses/COPYING
fits_glibc_2_17 from-wheel/bin/gpuev-run
loads_on_glibc_2_17 from-wheel/libexec/gpuev/libgpuev-run.so
launches from-sdist/bin/gpuev-run
quietly "$oldest" -m venv --without-pip venv
quietly "$oldest" -m pip --python venv/bin/python install --no-index build/dist/*.whl
launches venv/bin/gpuev-run

echo 'from the release tarball, and from git'
tar -xzf build/gpuev-*.tar.gz
echo '__attribute__((used)) static const char patch[] = "a patch to src";' >>"gpuev-$version/src/gpuev.c"
install "$oldest" from-tarball ./gpuev-*/bindings/python
grep -q 'a patch to src' from-tarball/gpuev/_core.abi3.so || die 'a patch to the tarball misses the module'
# A copy, so that the build leaves nothing in the checkout.
git -C "$root" ls-files -co --exclude-standard -z | tar -C "$root" --null -T - -cf source.tar
mkdir source && tar -C source -xf source.tar
git -C source init -q && git -C source add . && git -C source -c user.name=CI -c user.email= commit -qm .
install "$oldest" from-git "git+file://$work/source#subdirectory=bindings/python"
launches from-tarball/bin/gpuev-run
launches from-git/bin/gpuev-run
rm -rf source/{src,include,bindings/python/gpuev} gpuev-*
prints 'finished on the CPU' env PYTHONPATH=from-git "$oldest" "$root/examples/await_torch.py"
code_of "$root/README.md"
prints 'done' env PYTHONPATH=from-tarball "$oldest" README-*.python

# on_host PYTHON PACKAGE HOST [VARIABLE=VALUE]
on_host() {
    env GPUEV_TEST="$3" "${@:4}" PYTHONPATH="$work/$2" timeout 300 "$1" -X dev -m pytest -q \
        -p no:cacheprovider source/bindings/python/tests >"$3.log" 2>&1 || die "$(tail -n 60 "$3.log")"
    echo "($("$1" -V), $2, $3) $(tail -n 1 "$3.log")"
}
# run_pytest PYTHON PACKAGE: the tests mostly sleep, so the two hosts run side by side.
run_pytest() {
    on_host "$@" none &
    on_host "$@" fake GPUEV_DRIVER="$work/build/tests/fake/.libs/libcuda.so.1"
    wait $!
}
run_pytest "$oldest" from-wheel
run_pytest /usr/bin/python3 from-sdist
run_pytest newest/bin/python from-wheel
run_pytest free/bin/python free-threaded

echo "the Python line of a hang, whose reader knows each version's frames"
for minor in 10 12 13 14; do
    from_conda "3.$minor" "python=3.$minor" "python_abi=*=*_cp3$minor" pytest
    PYTEST_ADDOPTS='-k "line_is_exact or (python_line and thread)"' \
        on_host "3.$minor/bin/python" from-wheel fake GPUEV_DRIVER="$work/build/tests/fake/.libs/libcuda.so.1"
done
