# gpuev-run, the library that it injects, and gpuev-cudart. The top Makefile.am includes this file.

EXTRA_DIST += run/inject.map run/gpuev-cudart.pc.in run/run.cmake run/meson.build

if ON_LINUX
run_sources = run/run.h run/pace.c run/copies.c run/say.c run/seconds.c run/hang.h run/hang.c \
	run/hang_native.c run/hang_python.c run/hang_frames.c

bin_PROGRAMS += run/gpuev-run
run_gpuev_run_SOURCES = run/run.h run/launcher.c run/say.c run/seconds.c
run_gpuev_run_CPPFLAGS = $(AM_CPPFLAGS) -DRUN_BINDIR='"$(bindir)"' -DRUN_LIBDIR='"$(pkglibdir)"'
run_gpuev_run_CFLAGS = $(AM_CFLAGS) $(PATH_CFLAGS)
run_gpuev_run_LDADD =
dist_man_MANS += man/gpuev-run.1
# The launcher holds the folders that configure was given.
run/gpuev_run-launcher.$(OBJEXT): Makefile

# Linked without libtool, so that it lies beside the launcher, and is built under --disable-shared.
injectexecdir = $(pkglibdir)
injectexec_PROGRAMS = run/libgpuev-run.so
run_libgpuev_run_so_SOURCES = $(run_sources) run/inject.c src/gpuev.c
# Under -fexceptions, the cleanup of gpuev's own waits would need libgcc_s, though none is made here.
run_libgpuev_run_so_CPPFLAGS = $(AM_CPPFLAGS) $(DIRS_CPPFLAGS) -DGPUEV_EMBED -U__EXCEPTIONS
run_libgpuev_run_so_CFLAGS = $(AM_CFLAGS) $(PATH_CFLAGS) -fPIC -ffunction-sections -fdata-sections
run_libgpuev_run_so_LINK = $(CCLD) $(run_libgpuev_run_so_CFLAGS) $(CFLAGS) $(stand_ins_first) \
	$(LDFLAGS) $(unversioned) -shared -Wl,--gc-sections \
	-Wl,--version-script=$(srcdir)/run/inject.map -o $@
run_libgpuev_run_so_LDADD =
run_libgpuev_run_so_DEPENDENCIES = run/inject.map

# A link against glibc records its newest symbol versions, which an older glibc refuses. A link
# against empty libraries of the same names records none, and any glibc then binds its oldest.
# Packed relocations would need glibc 2.36. A linker that has none warns that it ignores that flag.
if NEW_GLIBC
run_libgpuev_run_so_SOURCES += run/old_glibc.c
run_libgpuev_run_so_DEPENDENCIES += run/stand-ins/libc.so
stand_ins_first = -Lrun/stand-ins
unversioned = -Wl,--no-as-needed,-z,undefs,-z,nopack-relative-relocs
glibc_parts = libc.so.6 libdl.so.2 libpthread.so.0
run/stand-ins/libc.so:
	$(AM_V_GEN)$(MKDIR_P) run/stand-ins && for name in $(glibc_parts); do \
	$(CC) -shared -nostdlib -Wl,-soname,$$name -o run/stand-ins/$$name -x c /dev/null || exit; \
	done && echo 'INPUT($(glibc_parts) -lc_nonshared)' >$@
CLEANFILES += run/stand-ins/*
endif

lib_LIBRARIES = run/libgpuev-cudart.a
run_libgpuev_cudart_a_SOURCES = $(run_sources) run/cudart.c
run_libgpuev_cudart_a_CFLAGS = $(AM_CFLAGS) $(PATH_CFLAGS) -fPIC
pkgconfig_DATA += run/gpuev-cudart.pc
endif

include run/bench/Makefile.am
