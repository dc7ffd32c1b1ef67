# gpuev-cudart, its tests and its benchmark. The top Makefile.am includes this file.

EXTRA_DIST += cudart/wrapped.txt cudart/gpuev-cudart.pc.in cudart/cudart.cmake cudart/meson.build \
	cudart/bench tests/cudart/abi.cu tests/cudart/twin tests/cudart/client \
	tests/cudart/rules.sh tests/cudart/linking.sh tests/cudart/twins.sh tests/cudart/compare.sh

if BUILD_CUDART
lib_LIBRARIES = cudart/libgpuev-cudart.a
cudart_libgpuev_cudart_a_SOURCES = cudart/runtime.h cudart/wrap.h cudart/syncs.c cudart/copies.c
cudart_libgpuev_cudart_a_CFLAGS = $(AM_CFLAGS) $(PATH_CFLAGS) -fPIC

wrap_flags = `sed 's/^/-Xlinker --wrap=/' $(srcdir)/cudart/wrapped.txt | tr '\n' ' '`
cudartpcdir = $(pkgconfigdir)
cudartpc_DATA = cudart/gpuev-cudart.pc
cudartcmakedir = $(cmakedir)
cudartcmake_DATA = cudart/wrapped.txt
cudart/gpuev-cudart.pc: Makefile cudart/gpuev-cudart.pc.in cudart/wrapped.txt
	$(AM_V_GEN)$(MKDIR_P) cudart && flags=$(wrap_flags) && sed -e 's|[@]prefix@|$(prefix)|' \
	-e 's|[@]libdir@|$(libdir)|' -e 's|[@]VERSION@|$(VERSION)|' -e "s|[@]WRAP_FLAGS@ |$$flags|" \
	-e '/^libdir=/s|=$(prefix)/|=$${prefix}/|' $(srcdir)/$@.in >$@
CLEANFILES += cudart/gpuev-cudart.pc

# The wrappers' decisions, between stand-ins for the runtime and for gpuev.
check_PROGRAMS += tests/cudart/cudart-rules
tests_cudart_cudart_rules_SOURCES = tests/cudart/stand_in.h tests/cudart/stand_in_runtime.c \
	tests/cudart/stand_in_gpuev.c tests/cudart/rules.c
tests_cudart_cudart_rules_LDADD = cudart/libgpuev-cudart.a
tests_cudart_cudart_rules_LDFLAGS = $(wrap_flags)
TESTS += tests/cudart/rules.sh tests/cudart/linking.sh tests/cudart/twins.sh

# nvcc compiles each program once, into an archive, and links that plainly and wrapped.
if HAVE_NVCC
cudart_compile = $(NVCC) -std=c++17 -O2 $(NVCCFLAGS) -lib -o $@
cudart_link = $(NVCC) $(NVCCFLAGS) -o $@
cudart_libraries = cudart/libgpuev-cudart.a libgpuev.la cudart/wrapped.txt
cudart_wrapped = $(wrap_flags) cudart/libgpuev-cudart.a -L.libs -lgpuev \
	-Xlinker -rpath="$(abs_builddir)/.libs" -Xlinker --enable-new-dtags

twin_files = tests/cudart/twin/twin.h tests/cudart/twin/main.cu tests/cudart/twin/ways.cu \
	tests/cudart/twin/lifetime.cu tests/cudart/twin/alone.cu tests/cudart/twin/captures.cu \
	tests/cudart/twin/threads.cu tests/cudart/twin/copies.cu
tests/cudart/legacy.a: $(twin_files) tests/cudart/abi.cu cudart/runtime.h
	$(AM_V_GEN)$(MKDIR_P) tests/cudart && $(cudart_compile) $(srcdir)/tests/cudart/twin/*.cu \
	$(srcdir)/tests/cudart/abi.cu
tests/cudart/per-thread.a: $(twin_files)
	$(AM_V_GEN)$(MKDIR_P) tests/cudart && $(cudart_compile) $(srcdir)/tests/cudart/twin/*.cu \
	--default-stream per-thread
tests/cudart/twin-legacy-plain: tests/cudart/legacy.a
	$(AM_V_GEN)$(cudart_link) tests/cudart/legacy.a
tests/cudart/twin-legacy-wrapped: tests/cudart/legacy.a $(cudart_libraries)
	$(AM_V_GEN)$(cudart_link) tests/cudart/legacy.a $(cudart_wrapped)
tests/cudart/twin-per-thread-plain: tests/cudart/per-thread.a
	$(AM_V_GEN)$(cudart_link) tests/cudart/per-thread.a
tests/cudart/twin-per-thread-wrapped: tests/cudart/per-thread.a $(cudart_libraries)
	$(AM_V_GEN)$(cudart_link) tests/cudart/per-thread.a $(cudart_wrapped)

cudart/rounds.a: cudart/bench/rounds.cu
	$(AM_V_GEN)$(MKDIR_P) cudart && $(cudart_compile) $(srcdir)/cudart/bench/rounds.cu
cudart/rounds-plain: cudart/rounds.a
	$(AM_V_GEN)$(cudart_link) cudart/rounds.a
cudart/rounds-wrapped: cudart/rounds.a $(cudart_libraries)
	$(AM_V_GEN)$(cudart_link) cudart/rounds.a $(cudart_wrapped)

# The scripts go beside the programs, and so into the GPU bundle with them.
tests/cudart/cudart-compare: tests/cudart/compare.sh
	$(AM_V_GEN)$(MKDIR_P) tests/cudart && $(INSTALL_SCRIPT) $(srcdir)/tests/cudart/compare.sh $@
cudart/cudart-bench: cudart/bench/run.sh
	$(AM_V_GEN)$(MKDIR_P) cudart && $(INSTALL_SCRIPT) $(srcdir)/cudart/bench/run.sh $@

cudart_bench = cudart/cudart-bench cudart/rounds-plain cudart/rounds-wrapped
cudart_programs = $(cudart_bench) tests/cudart/cudart-compare \
	tests/cudart/twin-legacy-plain tests/cudart/twin-legacy-wrapped \
	tests/cudart/twin-per-thread-plain tests/cudart/twin-per-thread-wrapped
check_DATA += $(cudart_programs)
CLEANFILES += $(cudart_programs) tests/cudart/legacy.a tests/cudart/per-thread.a cudart/rounds.a

bench-cudart: $(cudart_bench)
	cudart/cudart-bench
endif
endif
