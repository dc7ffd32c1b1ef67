# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The Debian and RPM packages, and the example against the installed Debian ones.
. "$(dirname "$0")/../common.sh"
need build-essential debhelper lintian rpm rpmlint cmake

configure dist
quietly make -C dist dist
tarball=$(echo "$work"/dist/gpuev-*.tar.gz)
quietly "$root/packaging/build-rpm" "$tarball" rpm
grep 'packages and' "$work/log"
[ -z "$(rpm -qp --suggests --recommends rpm/*.rpm)" ] || die 'an RPM has a weak dependency'
quietly "$root/packaging/build-deb" "$tarball" deb
grep '^# FAIL' "$work/log"

trap 'dpkg --purge gpuev-tools libgpuev-dev libgpuev0 >/dev/null; rm -rf "$work"' EXIT
quietly dpkg -i deb/{libgpuev0,libgpuev-dev,gpuev-tools}_*.deb
prints gpuev-info gpuev-info --version
use_installed ""
