AC_PREREQ([2.69])
AC_INIT([gpuev], m4_esyscmd_s([sed -n 's/^#define GPUEV_VERSION "\(.*\)"/\1/p' include/gpuev.h]))
AC_SUBST([RELEASE_DATE], [2027-01-02])
dnl libtool's current:revision:age. Each release 0.N since the first only adds to the interface.
m4_bmatch(AC_PACKAGE_VERSION, [^0\.], [], [m4_fatal([ABI_VERSION needs a rule for this version])])
m4_define([gpuev_part], [m4_argn($1, m4_unquote(m4_split(AC_PACKAGE_VERSION, [\.])))])
AC_SUBST([ABI_VERSION], m4_decr(gpuev_part(2)):gpuev_part(3):m4_decr(gpuev_part(2)))

AC_CONFIG_SRCDIR([include/gpuev.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.13 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

dnl With GNU tar, the tarball does not depend on who makes it, where or when.
AS_IF([tar --sort=name --version >/dev/null 2>&1],
      [am__tar='tar --format=ustar --sort=name --owner=0 --group=0 --numeric-owner'
       am__tar="$am__tar --mode=u+w,go-w,a+rX --mtime=${RELEASE_DATE}T00:00Z"' -chf - "$$tardir"'])

gpuev_user_cflags=${CFLAGS+yes}
AC_PROG_CC
dnl Only tests and examples are in C++, and to optimise them takes longer than to run them.
: "${CXXFLAGS=-g}"
AC_PROG_CXX
: "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS], [$AR_FLAGS])
LT_INIT([pic-only win32-dll])
AM_CONDITIONAL([SHARED], [test "$enable_shared" = yes])
AM_CONDITIONAL([STATIC], [test "$enable_static" = yes])
AC_CHECK_SIZEOF([void *])
AC_SUBST([POINTER_SIZE], [$ac_cv_sizeof_void_p])

dnl The same three layers as in src/base/compiler.h.
AS_CASE([$host_os],
  [mingw*], [layer=windows],
  [linux-android*], [layer=portable THREAD_FLAGS=-pthread],
  [linux*], [layer=linux THREAD_FLAGS=-pthread],
  [layer=portable THREAD_FLAGS=-pthread])
AS_IF([test $layer != windows],
      [AC_SEARCH_LIBS([dlopen], [dl], [], [AC_MSG_ERROR([gpuev needs dlopen])])])
AC_SUBST([THREAD_FLAGS])
AM_CONDITIONAL([ON_LINUX], [test $layer = linux])
AM_CONDITIONAL([ON_WINDOWS], [test $layer = windows])

dnl Autoconf's default flags include -g, which would record the build folder in the library.
AS_IF([test -z "$gpuev_user_cflags"],
      [AX_CHECK_COMPILE_FLAG([-ffile-prefix-map=a=b],
         [PATH_CFLAGS='-ffile-prefix-map="$(abs_builddir)"=. -ffile-prefix-map="$(srcdir)"/='])])
AC_SUBST([PATH_CFLAGS])

AC_ARG_WITH([driver-dirs],
  [AS_HELP_STRING([--with-driver-dirs=DIR:DIR],
     [where else to look for libcuda.so.1 @<:@the folders of NixOS, GKE, WSL and Colab@:>@])],
  [AS_CASE([:$withval],
     [:no], [withval=],
     [*:[[!/]]*], [AC_MSG_ERROR([--with-driver-dirs takes absolute paths, not "$withval"])])
   DIRS_CPPFLAGS="-DGPUEV_DRIVER_DIRS='\"$withval\"'"])
AC_SUBST([DIRS_CPPFLAGS])

dnl There, libgpuev-run.so is linked so that it also loads on glibc 2.17. See run/Makefile.am.
AC_CACHE_CHECK([for glibc 2.34 or later on x86-64 or aarch64], [gpuev_cv_new_glibc],
  [AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <features.h>
#if !__GLIBC_PREREQ(2, 34) || !__LP64__ || !(__x86_64__ || __aarch64__)
#error no
#endif]])], [gpuev_cv_new_glibc=yes], [gpuev_cv_new_glibc=no])])
AM_CONDITIONAL([NEW_GLIBC], [test $gpuev_cv_new_glibc = yes])

dnl Everything below serves the tests and the examples. The library needs none of it.
PKG_CHECK_MODULES([CHECK], [check >= 0.13], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
PKG_CHECK_MODULES([UV], [libuv], [have_uv=yes], [have_uv=no])
AM_CONDITIONAL([HAVE_UV], [test "$have_uv" = yes])

AC_LANG_PUSH([C++])
AX_CHECK_COMPILE_FLAG([-std=c++17], [have_cxx=yes], [have_cxx=no], [],
                      [AC_LANG_PROGRAM([@%:@include <optional>])])
AX_CHECK_COMPILE_FLAG([-std=c++20], [have_coro=yes], [have_coro=no], [],
                      [AC_LANG_PROGRAM([@%:@include <coroutine>], [std::suspend_never();])])
AC_LANG_POP([C++])
AM_CONDITIONAL([HAVE_CORO], [test "$have_coro" = yes])
AM_CONDITIONAL([HAVE_CXX], [test "$have_cxx" = yes])

AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda=DIR],
     [test against the CUDA toolkit, 12.8 or later, in DIR @<:@that of nvcc, if any@:>@])],
  [], [with_cuda=auto])
test $layer = linux || with_cuda=no
AS_CASE([$with_cuda],
  [no], [],
  [auto|yes], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:/usr/local/cuda/bin])
               CUDA_DIR=${NVCC%/bin/nvcc}],
  [CUDA_DIR=$with_cuda
   AC_PATH_PROG([NVCC], [nvcc], [], [$CUDA_DIR/bin])])
AS_IF([test -n "$CUDA_DIR"],
      [AX_CHECK_COMPILE_FLAG([-I$CUDA_DIR/include], [], [CUDA_DIR= NVCC=], [],
         [AC_LANG_PROGRAM([@%:@include <cuda.h>], [[char recent[CUDA_VERSION - 12080];]])])])
AS_IF([test -z "$CUDA_DIR" && test "$with_cuda" != no && test "$with_cuda" != auto],
      [AC_MSG_ERROR([--with-cuda=$with_cuda: found no cuda.h of version 12.8 or later])])
AC_SUBST([CUDA_DIR])
AM_CONDITIONAL([HAVE_CUDA], [test -n "$CUDA_DIR"])
AM_CONDITIONAL([HAVE_NVCC], [test -n "$NVCC"])

AC_ARG_WITH([hip],
  [AS_HELP_STRING([--with-hip=PREFIX:PREFIX],
     [test on these HIP runtimes, over a simulated device @<:@/opt/rocm, if it has one@:>@])],
  [], [with_hip=auto])
AS_CASE([$with_hip],
  [no], [],
  [auto], [ls /opt/rocm/lib/libamdhip64.so.[[67]] >/dev/null 2>&1 && HIP_RUNTIMES=/opt/rocm],
  [yes], [HIP_RUNTIMES=/opt/rocm],
  [HIP_RUNTIMES=$with_hip])
AS_IF([test -n "$HIP_RUNTIMES"],
      [AX_CHECK_COMPILE_FLAG([-I$srcdir/tests/hip/sim], [], [HIP_RUNTIMES=], [],
         [AC_LANG_PROGRAM([@%:@include <linux/kfd_ioctl.h>], [return !AMDKFD_IOC_AVAILABLE_MEMORY;])])])
AS_IF([test -z "$HIP_RUNTIMES" && test "$with_hip" != no && test "$with_hip" != auto],
      [AC_MSG_ERROR([--with-hip needs the kernel headers of Linux 6.0 or later])])
AC_SUBST([HIP_RUNTIMES])
AM_CONDITIONAL([HAVE_HIP], [test -n "$HIP_RUNTIMES"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([for tests: Check $have_check, C++ $have_cxx, C++20 $have_coro, libuv $have_uv, CUDA ${CUDA_DIR:-no}, HIP ${HIP_RUNTIMES:-no}])
