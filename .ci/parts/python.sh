# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The Python package: each way of installing it, and its tests on the oldest Python and on Debian's.
. "$(dirname "$0")/../common.sh"
need python3-pytest python3-uvloop

from_conda oldest python=3.9 pytest uvloop python-build setuptools pip
python=$work/oldest/bin/python
install() { quietly "$python" -m pip install --no-index --no-build-isolation --target "$@"; }
configure build
quietly make -C build tests/fake/libcuda.la

# A copy, so that the build leaves nothing in the checkout. The wheel is made from the sdist.
git -C "$root" ls-files -co --exclude-standard -z | tar -C "$root" --null -T - -cf source.tar
mkdir source && tar -C source -xf source.tar
git -C source init -q && git -C source add . && git -C source -c user.name=CI -c user.email= commit -qm .
install from-git "git+file://$work/source#subdirectory=bindings/python"
quietly "$python" -m build --no-isolation --outdir dist source/bindings/python
install from-sdist dist/*.tar.gz
install from-wheel dist/*-cp39-abi3-*.whl
prints 'finished on the CPU' env PYTHONPATH=from-git "$python" "$root/examples/await_torch.py"
code_of "$root/README.md"
prints 'done' env PYTHONPATH=from-git "$python" README-*.python
[ "$(nm -D --defined-only from-wheel/gpuev/_core.abi3.so | grep -c ' T ')" = 1 ] ||
    die 'the extension exports more than its entry point'

# run_pytest PYTHON PACKAGE
run_pytest() {
    for host in GPUEV_TEST=none "GPUEV_TEST=fake GPUEV_DRIVER=$work/build/tests/fake/.libs/libcuda.so.1"; do
        # shellcheck disable=SC2086 # the variables are meant to split
        quietly env $host PYTHONPATH="$work/$2" timeout 300 "$1" -X dev -m pytest -q source/bindings/python/tests
        echo "($("$1" -V), $2, ${host%% *}) $(tail -n 1 "$work/log")"
    done
}
run_pytest "$python" from-sdist
run_pytest /usr/bin/python3 from-wheel
