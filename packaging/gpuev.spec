# Fedora allows no dependency on the driver, not even a weak one derived from the dlopen note.
%global __suggests_exclude ^libcuda

Name:           gpuev
Version:        0.5.0
Release:        1%{?dist}
Summary:        GPU events with no link-time CUDA dependency
License:        MIT
Source0:        gpuev-%{version}.tar.gz
BuildRequires:  gcc
BuildRequires:  gcc-c++
BuildRequires:  make
BuildRequires:  pkgconfig(check)

%description
A C library that opens the NVIDIA driver at first use and falls back to null
events where there is no GPU, so that one binary serves both kinds of host.

%package -n libgpuev0
Summary:        GPU events with no link-time CUDA dependency

%description -n libgpuev0
A C library that opens the NVIDIA driver at first use and falls back to null
events where there is no GPU, so that one binary serves both kinds of host.

%package devel
Summary:        Development files for gpuev
Requires:       libgpuev0%{?_isa} = %{version}-%{release}
# The constructor of gpuev-cudart can only be a static library.
Provides:       gpuev-static = %{version}-%{release}

%description devel
The C and C++ headers, the build system files and the manual of gpuev, and
gpuev-cudart, a link flag that has a CUDA program's waits sleep.

%package tools
Summary:        Tools that pace a CUDA program's waits and tell why there is no GPU
Requires:       libgpuev0%{?_isa} = %{version}-%{release}

%description tools
The gpuev-run command runs any CUDA program so that the driver's waits sleep
instead of spinning.

The gpuev-info command reports the state of the NVIDIA driver, with the cause
and the remedy if no GPU is usable.

%prep
%autosetup
# The documents link to the examples, whose folder the build will also use.
mkdir for-docs
cp -a examples for-docs
chmod a-x for-docs/examples/*.py

%build
# A distribution's own flags come first; these are Fedora's, for a build where it has none.
export CFLAGS="%{optflags} -fexceptions -fstack-protector-strong"
export LDFLAGS="%{?build_ldflags} -Wl,-z,relro,-z,now"
%configure --disable-static --without-cuda
%make_build

%install
# Where there are debuginfo packages, making them does the stripping.
make install%{!?_enable_debug_packages:-strip} DESTDIR=%{buildroot}
gzip -9n %{buildroot}%{_mandir}/man?/*
rm -f %{buildroot}%{_libdir}/libgpuev.la

%check
%make_build check VERBOSE=1

%post -n libgpuev0 -p /sbin/ldconfig

%postun -n libgpuev0 -p /sbin/ldconfig

%files -n libgpuev0
%license COPYING
%doc NEWS
%{_libdir}/libgpuev.so.0*

%files devel
%doc README.md docs for-docs/examples
%{_includedir}/gpuev.h
%{_includedir}/gpuev_hip.h
%{_includedir}/gpuev.hpp
%{_includedir}/gpuev_coro.hpp
%{_libdir}/libgpuev.so
%{_libdir}/libgpuev-cudart.a
%{_libdir}/pkgconfig/gpuev.pc
%{_libdir}/pkgconfig/gpuev-cudart.pc
%{_libdir}/cmake/gpuev
%{_mandir}/man3/gpuev_*.3*
%{_mandir}/man7/gpuev.7*

%files tools
%{_bindir}/gpuev-info
%{_bindir}/gpuev-run
%{_libdir}/gpuev
%{_mandir}/man1/gpuev-info.1*
%{_mandir}/man1/gpuev-run.1*

%changelog
* Sat Jan 02 2027 Gpuev maintainers <maintainers@users.noreply.gpuev.example> - 0.5.0-1
- New release; see NEWS.

* Tue Dec 29 2026 Gpuev maintainers <maintainers@users.noreply.gpuev.example> - 0.4.0-1
- New release; see NEWS.

* Sat Dec 26 2026 Gpuev maintainers <maintainers@users.noreply.gpuev.example> - 0.3.0-1
- New release; see NEWS.

* Fri Dec 25 2026 Gpuev maintainers <maintainers@users.noreply.gpuev.example> - 0.2.0-1
- New release; see NEWS.

* Fri Dec 25 2026 Gpuev maintainers <maintainers@users.noreply.gpuev.example> - 0.1.0-1
- First release.
