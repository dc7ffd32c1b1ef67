# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The Debian and RPM packages, and the example against the installed Debian ones.
. "$(dirname "$0")/../common.sh"
need build-essential debhelper lintian rpm rpmlint cpio cmake

configure dist
quietly make -C dist dist
tarball=$(echo "$work"/dist/gpuev-*.tar.gz)
quietly "$root/packaging/build-rpm" "$tarball" rpm
grep 'packages and' "$work/log"
[ -z "$(rpm -qp --suggests --recommends rpm/*.rpm)" ] || die 'an RPM has a weak dependency'
prints libgcc_s rpm -qpR rpm/libgpuev0-[0-9]*.rpm # so its tests ran under -fexceptions
prints examples/plugin/plugin.c rpm -qpl rpm/gpuev-devel-[0-9]*.rpm
mkdir from-rpm
rpm2cpio rpm/gpuev-tools-[0-9]*.rpm | quietly cpio -idD from-rpm
launches from-rpm/usr/bin/gpuev-run
loads_on_glibc_2_17 from-rpm/usr/lib*/gpuev/libgpuev-run.so
# With LTO, as Ubuntu builds. The RPM has none.
DEB_BUILD_OPTIONS=optimize=+lto quietly "$root/packaging/build-deb" "$tarball" deb
grep -q 'gcc .* -flto' "$work/log" || die 'the Debian package was built without LTO'
grep '^# FAIL' "$work/log"

trap 'dpkg --purge gpuev-tools libgpuev-dev libgpuev0 >/dev/null; rm -rf "$work"' EXIT
quietly dpkg -i deb/{libgpuev0,libgpuev-dev,gpuev-tools}_*.deb
prints gpuev-info gpuev-info --version
use_installed ""
loads_on_glibc_2_17 /usr/lib/*/gpuev/libgpuev-run.so

# Unpacked, since a small system may be set to install no documents.
dpkg -x deb/libgpuev-dev_*.deb unpacked
cd unpacked/usr/share/doc/libgpuev-dev
zcat changelog.gz | cmp - "$root/NEWS"
quietly cc -shared -fPIC examples/plugin/plugin.c -lgpuev -o "$work/plugin.so"
quietly cc examples/plugin/host.c -o "$work/host" -ldl
prints 'the most from 77031' "$work/host" "$work/plugin.so"
