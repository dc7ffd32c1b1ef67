ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -I$(srcdir)/include
AM_CFLAGS = -std=c11 $(THREAD_FLAGS) -Wall -Wextra
AM_CXXFLAGS = -std=c++17 $(THREAD_FLAGS) -Wall -Wextra
# Libtool would compile each source again for an archive. The one that we install is made below.
AM_LIBTOOLFLAGS = --tag=disable-static
EXTRA_DIST = README.md bootstrap CMakeLists.txt meson.build
CLEANFILES =

# ---- The library and its tool ----

include_HEADERS = include/gpuev.h include/gpuev_hip.h include/gpuev.hpp include/gpuev_coro.hpp

# src/gpuev.c includes the other sources.
lib_LTLIBRARIES = libgpuev.la
libgpuev_la_SOURCES = src/gpuev.c
libgpuev_la_CPPFLAGS = $(AM_CPPFLAGS) $(DIRS_CPPFLAGS)
libgpuev_la_CFLAGS = $(AM_CFLAGS) $(PATH_CFLAGS)
libgpuev_la_LDFLAGS = -version-info $(ABI_VERSION) -no-undefined
if ON_LINUX
libgpuev_la_LDFLAGS += -Wl,--version-script=$(srcdir)/src/gpuev.map
else
libgpuev_la_LDFLAGS += -export-symbols-regex '^gpuev_[a-z]'
endif
if ON_WINDOWS
# MinGW keeps thread-local storage in libgcc, which would be another DLL to ship.
static_libgcc = -Wc,-static-libgcc
libgpuev_la_LDFLAGS += $(static_libgcc)
endif
EXTRA_libgpuev_la_DEPENDENCIES = src/gpuev.map
EXTRA_DIST += src/gpuev.map src/base src/os src/backend src/event src/wait src/sync

# The static library's symbols are hidden, so that a plugin neither exports its copy nor binds to
# another's. Libtool cannot give the two kinds different flags. The tests' plugins use this copy too.
check_LTLIBRARIES = libembedded.la
libembedded_la_SOURCES = src/gpuev.c
libembedded_la_CPPFLAGS = $(AM_CPPFLAGS) $(DIRS_CPPFLAGS) -DGPUEV_EMBED
libembedded_la_CFLAGS = $(libgpuev_la_CFLAGS)
if !SHARED
libgpuev_la_CPPFLAGS += -DGPUEV_EMBED
else
if STATIC
archiveexecdir = $(libdir)
archiveexec_DATA = .libs/libgpuev.a
# A link of libgpuev.la removes this file.
.libs/libgpuev.a: libembedded.la libgpuev.la
	$(AM_V_GEN)cp .libs/libembedded.a $@
endif
endif

bin_PROGRAMS = tools/gpuev-info
tools_gpuev_info_SOURCES = tools/gpuev-info.c tools/report.h tools/gather.c tools/print.c \
	tools/deadline.c
tools_gpuev_info_LDADD = libgpuev.la

# The two files to drop into another project. A tarball has them ready made, and "make" renews
# that copy once a source has been patched.
amalgamate = $(SHELL) $(srcdir)/packaging/amalgamate
amalgamation:
	$(AM_V_GEN)$(amalgamate) amalgamation
all-local:
	@cd $(srcdir) && if test -f amalgamation/gpuev.c && test -n "$$(find src include/gpuev.h \
	COPYING packaging/amalgamate -name '*.l[oa]' -o -name '*.o' -o -name '.*' -prune -o -type f \
	-newer amalgamation/gpuev.c -print)"; then $(SHELL) packaging/amalgamate amalgamation; fi
dist-hook:
	@grep -qF 'GPUEV_VERSION "$(VERSION)"' $(srcdir)/include/gpuev.h || \
	{ echo 'gpuev.h has a new version: run ./bootstrap' >&2; exit 1; }
	$(amalgamate) $(distdir)/amalgamation
	rm -f $(distdir)/tests/scripts/*.log $(distdir)/tests/scripts/*.trs
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
EXTRA_DIST += packaging/amalgamate

# The public ABI of this build, to compare with packaging/libgpuev.abi or to replace it.
current.abi: libgpuev.la
	$(AM_V_GEN)abidw --headers-dir $(srcdir)/include --drop-private-types --no-show-locs \
	--exported-interfaces-only --no-corpus-path --no-comp-dir-path --out-file $@ .libs/libgpuev.so
CLEANFILES += current.abi

# ---- pkg-config, CMake and the manual ----

pkgconfigdir = $(libdir)/pkgconfig
cmakedir = $(libdir)/cmake/gpuev
pkgconfig_DATA = packaging/gpuev.pc
cmake_DATA = packaging/gpuev-config.cmake packaging/gpuev-config-version.cmake
templated = $(pkgconfig_DATA) $(cmake_DATA)
$(templated): Makefile packaging/gpuev.pc.in packaging/gpuev-config.cmake.in \
		packaging/gpuev-config-version.cmake.in run/gpuev-cudart.pc.in
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|[@]prefix@|$(prefix)|' \
	-e 's|[@]libdir@|$(libdir)|' -e 's|[@]includedir@|$(includedir)|' \
	-e 's|[@]VERSION@|$(VERSION)|' -e 's|[@]LIBS@|$(LIBS)|' -e 's|[@]bindir@|$(bindir)|' \
	-e 's|[@]THREAD_FLAGS@|$(THREAD_FLAGS)|' -e 's|[@]POINTER_SIZE@|$(POINTER_SIZE)|g' \
	-e 's|[@]LIBRARY@|gpuev|' -e '/^[a-z]*dir=/s|=$(prefix)/|=$${prefix}/|' $(srcdir)/$@.in >$@
CLEANFILES += $(templated)
EXTRA_DIST += packaging/gpuev.pc.in packaging/gpuev-config.cmake.in \
	packaging/gpuev-config-version.cmake.in packaging/build-deb packaging/build-rpm \
	packaging/common.sh packaging/debian packaging/gpuev.spec packaging/rpmlint.toml \
	packaging/libgpuev.abi packaging/install.cmake packaging/two-copies.cmake \
	packaging/build-wheel packaging/build-jar packaging/manylinux.sh

dist_man_MANS = man/gpuev.7 man/gpuev-info.1
noinst_DATA = man/man3.stamp
man/man3.stamp: include/gpuev.h man/man3.awk
	$(AM_V_GEN)rm -rf man/man3 && $(MKDIR_P) man/man3 && $(AWK) -v folder=man/man3 \
	-v date=$(RELEASE_DATE) -f $(srcdir)/man/man3.awk $(srcdir)/include/gpuev.h && touch $@
install-data-local: man/man3.stamp
	$(MKDIR_P) "$(DESTDIR)$(mandir)/man3"
	$(INSTALL_DATA) man/man3/*.3 "$(DESTDIR)$(mandir)/man3"
uninstall-hook:
	rm -f "$(DESTDIR)$(mandir)"/man3/gpuev_*.3
	-rmdir "$(DESTDIR)$(cmakedir)" "$(DESTDIR)$(pkglibdir)"
CLEANFILES += man/man3.stamp
EXTRA_DIST += man/man3.awk docs

# ---- Examples ----

# Programs that run where they are built, with no wrapper script. Windows has no run path for that.
LDADD = libgpuev.la
if ON_LINUX
in_place = -no-install
endif
check_PROGRAMS = examples/overlap
examples_overlap_LDFLAGS = $(in_place)
EXTRA_DIST += examples/busy.h examples/clocks.h examples/runtime.cu examples/await_torch.py

# Without an rpath, libtool would make an archive of anything that is not installed.
module = -module -shared -rpath /nowhere

if ON_LINUX
check_PROGRAMS += examples/any-gpu examples/decoder examples/watchdog examples/timeline \
	examples/plugin/host
examples_any_gpu_LDFLAGS = $(in_place)
examples_decoder_LDFLAGS = $(in_place)
examples_watchdog_LDFLAGS = $(in_place)
examples_timeline_LDFLAGS = $(in_place)
examples_plugin_host_LDADD =
if HAVE_UV
check_PROGRAMS += examples/event-loop
examples_event_loop_CPPFLAGS = $(AM_CPPFLAGS) $(UV_CFLAGS)
examples_event_loop_LDADD = $(LDADD) $(UV_LIBS)
examples_event_loop_LDFLAGS = $(in_place)
if HAVE_CORO
check_PROGRAMS += examples/coroutine
examples_coroutine_SOURCES = examples/coroutine.cpp
examples_coroutine_CXXFLAGS = $(AM_CXXFLAGS) -std=c++20 $(UV_CFLAGS)
examples_coroutine_LDADD = $(LDADD) $(UV_LIBS)
examples_coroutine_LDFLAGS = $(in_place)
endif
endif

check_LTLIBRARIES += examples/plugin/plugin.la
examples_plugin_plugin_la_SOURCES = examples/plugin/plugin.h examples/plugin/plugin.c
examples_plugin_plugin_la_LIBADD = libembedded.la
examples_plugin_plugin_la_CPPFLAGS = $(AM_CPPFLAGS) -DGPUEV_EMBED
examples_plugin_plugin_la_LDFLAGS = $(module) -avoid-version
endif

if HAVE_NVCC
cuda_examples = examples/runtime examples/runtime-per-thread
nvcc_link = $(MKDIR_P) examples && $(NVCC) -std=c++17 $(AM_CPPFLAGS) -o $@ \
	$(srcdir)/examples/runtime.cu -L.libs -lgpuev -Xlinker -rpath="$(abs_builddir)/.libs"
examples/runtime: examples/runtime.cu libgpuev.la $(include_HEADERS)
	$(AM_V_GEN)$(nvcc_link)
examples/runtime-per-thread: examples/runtime.cu libgpuev.la $(include_HEADERS)
	$(AM_V_GEN)$(nvcc_link) --default-stream per-thread
endif
check_DATA = $(cuda_examples)
CLEANFILES += $(cuda_examples)

# ---- The benchmark ----

gpu_support = tests/support/driver_api.h tests/support/gpu.h tests/support/gpu.c \
	tests/support/host.h tests/support/host.c tests/support/system.h
if ON_WINDOWS
gpu_support += tests/support/windows.c
else
gpu_support += tests/support/posix.c
endif

if ON_LINUX
check_PROGRAMS += bench/gpuev-bench
bench_gpuev_bench_SOURCES = bench/bench.h bench/main.c bench/report.c bench/calls.c \
	bench/ways.c bench/jobs.c bench/latency.c bench/worst.c bench/decoder.c bench/lists.c \
	bench/syncs.c bench/stalls.c bench/crowd.c bench/queue.c bench/lanes.c bench/threads.c \
	tests/support/patterns.h $(gpu_support)
bench_gpuev_bench_CPPFLAGS = $(AM_CPPFLAGS) -D_GNU_SOURCE
bench_gpuev_bench_LDFLAGS = $(in_place)
endif
EXTRA_DIST += bench/plot.py

bench: bench/gpuev-bench
	bench/gpuev-bench

include tests/Makefile.am
include run/Makefile.am
include tests/run/Makefile.am

# All that a GPU host needs, including any shared library that it may lack.
gpu-bundle: test-programs tests/suite-hip
	rm -rf gpu-bundle && $(MKDIR_P) gpu-bundle/lib
	$(LIBTOOL) --quiet --mode=install cp $(bin_PROGRAMS) $(check_PROGRAMS) $(check_DATA) \
		"$(abs_builddir)/gpu-bundle"
	cp tests/suite-hip run/libgpuev-run.so gpu-bundle
	cp -L .libs/libgpuev.so.0 gpu-bundle/lib
	cp examples/plugin/.libs/plugin.so tests/hostile/.libs/guest.so gpu-bundle
	cp -L tests/fake/forwarder/.libs/libcuda.so.1 gpu-bundle/forwarder.so
	cp $(srcdir)/tests/scripts/common.sh $(srcdir)/tests/scripts/timeline.py gpu-bundle
	cp $(srcdir)/tests/run/on-gpu.sh gpu-bundle/paced.sh
	cp $(srcdir)/tests/scripts/run-bundle.sh gpu-bundle/run
	ldd $(check_PROGRAMS) | $(AWK) '/lib(check|subunit|uv)\./ { print $$3 }' | sort -u | \
		xargs -r cp -L -t gpu-bundle/lib

# ---- Python and Java ----

EXTRA_DIST += bindings/java $(python_files)
python_files = bindings/python/MANIFEST.in bindings/python/pyproject.toml bindings/python/setup.py \
	bindings/python/bench bindings/python/gpuev bindings/python/native bindings/python/tests

# For this host alone.
CLEANFILES += gpuev.jar
java:
	CC='$(CC)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' $(srcdir)/bindings/java/build.sh

# For every Linux with glibc 2.17 or later.
wheel jar: dist
	$(srcdir)/packaging/build-$@ $(distdir).tar.gz dist

clean-local:
	rm -rf coverage-build gpu-bundle man/man3 scratch-*
	test '$(srcdir)' = . || rm -rf amalgamation

.PHONY: amalgamation bench test-programs check-summary check-long mutants coverage \
	gpu-bundle java wheel jar
