# The tests of gpuev-run and gpuev-cudart. The top Makefile.am includes this file.

run_tests = tests/run/launcher.sh tests/run/injected.sh tests/run/cudart.sh
EXTRA_DIST += $(run_tests) tests/run/hangs.sh tests/run/common.sh tests/run/on-gpu.sh \
	tests/run/client tests/run/kernels.cu

if ON_LINUX
TESTS += $(run_tests)
AM_TESTS_ENVIRONMENT += export RUN_BINDIR='$(bindir)' RUN_LIBDIR='$(pkglibdir)';

cudart_flags = `sed -n 's/^Libs:.* \(-Xlinker --undefined.*\) -lgpuev-cudart.*/\1/p' \
	$(srcdir)/run/gpuev-cudart.pc.in`

check_PROGRAMS += tests/run/waiter tests/run/waiter-linked
tests_run_waiter_SOURCES = tests/run/waiter.c $(gpu_support)
tests_run_waiter_CPPFLAGS = $(AM_CPPFLAGS) -D_GNU_SOURCE
# It links no gpuev, so it drops the helper that calls it.
tests_run_waiter_CFLAGS = $(AM_CFLAGS) -ffunction-sections
tests_run_waiter_LDFLAGS = -Wl,--gc-sections
tests_run_waiter_LDADD =
tests_run_waiter_linked_SOURCES =
tests_run_waiter_linked_LDADD = $(tests_run_waiter_OBJECTS) run/libgpuev-cudart.a libgpuev.la
tests_run_waiter_linked_DEPENDENCIES = $(tests_run_waiter_linked_LDADD)
tests_run_waiter_linked_LDFLAGS = $(in_place) $(cudart_flags)

check_LTLIBRARIES += tests/run/tool.la
tests_run_tool_la_SOURCES = tests/run/tool.c
tests_run_tool_la_LDFLAGS = $(module) -avoid-version

if HAVE_NVCC
run_kernels = tests/run/kernels tests/run/kernels-linked
tests/run/kernels.a: tests/run/kernels.cu
	$(AM_V_GEN)$(MKDIR_P) tests/run && $(NVCC) -lib -o $@ $(srcdir)/tests/run/kernels.cu
tests/run/kernels: tests/run/kernels.a
	$(AM_V_GEN)$(NVCC) -o $@ tests/run/kernels.a
tests/run/kernels-linked: tests/run/kernels.a run/libgpuev-cudart.a libgpuev.la
	$(AM_V_GEN)$(NVCC) -o $@ tests/run/kernels.a $(cudart_flags) run/libgpuev-cudart.a -L.libs \
	-lgpuev -Xlinker -rpath="$(abs_builddir)/.libs" -Xlinker --enable-new-dtags
check_DATA += $(run_kernels)
CLEANFILES += $(run_kernels) tests/run/kernels.a
endif
endif
