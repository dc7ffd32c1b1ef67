# The tests, and the targets that measure them. The top Makefile.am includes this file.

fake_sources = tests/fake/control.h tests/fake/fake.h tests/fake/system.c tests/fake/calls.c \
	tests/fake/context.c tests/fake/stream.c tests/fake/work.c tests/fake/stall.c \
	tests/fake/event.c tests/fake/graph.c tests/fake/spin.c
test_cppflags = $(AM_CPPFLAGS) $(CHECK_CFLAGS) -D_GNU_SOURCE -DBUILD_DIR='"$(abs_builddir)"'
harness = $(gpu_support) tests/support/harness.h tests/support/call.h tests/support/runner.c \
	tests/support/helpers.c
suites =
# The longest scripts start first, so that the others run beside them.
TESTS = $(longest_tests) tests/scripts/anywhere.sh

# The library again, with its allocations, its clock and its search folders in the tests' reach.
tests_libtested_la_SOURCES = src/gpuev.c
tests_libtested_la_CPPFLAGS = $(AM_CPPFLAGS) -DGPUEV_DRIVER_DIRS='"first:second"' \
	-DGPUEV__LINKER_CACHE='"ld.so.cache"' -DGPUEV__ROCM_ROOT='"rocm"' -DGPUEV__CHECKED \
	-Dmalloc=counted_malloc -Dcalloc=counted_calloc -Dfree=counted_free

# The tests of events, which are written once for every system and vendor.
event_tests = $(harness) tests/support/heap.c \
	tests/unit/context.c tests/unit/event.c tests/unit/record.c tests/unit/elapsed.c \
	tests/unit/stream.c tests/unit/capture.c tests/unit/wait.c tests/unit/pool.c \
	tests/unit/queue.c tests/unit/trace.c tests/unit/stream_sync.c \
	tests/unit/native_sync.c tests/unit/interrupt.c tests/unit/device.c tests/systematic/soak.c \
	tests/systematic/differential.c

# With these, all that need neither a fork nor a file.
tests_suite_SOURCES = $(event_tests) tests/support/patterns.h tests/unit/pacing.c \
	tests/unit/alarm.c tests/unit/lanes.c tests/unit/per_thread.c tests/unit/host_clock.c \
	tests/hostile/reset.c tests/hostile/contexts.c tests/hostile/stalls.c tests/systematic/races.c \
	tests/systematic/model.c tests/support/stall.h tests/support/stall.c tests/unit/device_sync.c \
	tests/unit/sync_begin.c tests/unit/snapshot.c tests/unit/private_streams.c \
	tests/hostile/timeouts.c tests/systematic/likeness.c
tests_suite_CPPFLAGS = $(test_cppflags)
tests_suite_LDADD = tests/libtested.la $(CHECK_LIBS)

if ON_WINDOWS
# MinGW's threads go in statically, so that nothing but these files has to be carried to a GPU.
static_threads = -Wl,-Bstatic,-lpthread,-Bdynamic
check_LTLIBRARIES += tests/libtested.la tests/fake/nvcuda.la
tests_fake_nvcuda_la_SOURCES = $(fake_sources)
tests_fake_nvcuda_la_LDFLAGS = $(module) -avoid-version -no-undefined $(static_threads) \
	$(static_libgcc)
TESTS += tests/scripts/fake.sh tests/scripts/gpu.sh
tests_suite_SOURCES += tests/system/windows.c
tests_suite_LDFLAGS = -all-static -pthread
if HAVE_CHECK
suites += tests/suite$(EXEEXT)
check_PROGRAMS += tests/suite
endif
endif

if ON_LINUX
check_LTLIBRARIES += tests/libtested.la tests/libportable.la tests/fake/libcuda.la \
	tests/fake/stub/libcuda.la tests/fake/forwarder/libcuda.la tests/hostile/guest.la \
	tests/fake/lookalike/hook.la tests/fake/lookalike/pointers.la
tests_fake_libcuda_la_SOURCES = $(fake_sources)
tests_fake_libcuda_la_CPPFLAGS = $(AM_CPPFLAGS) -D_GNU_SOURCE
tests_fake_libcuda_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
tests_fake_libcuda_la_LDFLAGS = $(module) -version-number 1
tests_fake_stub_libcuda_la_SOURCES = tests/fake/stub/stub.c
tests_fake_stub_libcuda_la_LDFLAGS = $(module) -version-number 1
tests_fake_forwarder_libcuda_la_SOURCES = tests/fake/forwarder/forwarder.c
tests_fake_forwarder_libcuda_la_LDFLAGS = $(module) -version-number 1
tests_fake_lookalike_hook_la_SOURCES = tests/fake/lookalike/hook.c
tests_fake_lookalike_hook_la_LDFLAGS = $(module) -avoid-version
tests_fake_lookalike_pointers_la_SOURCES = tests/fake/lookalike/pointers.c
tests_fake_lookalike_pointers_la_LDFLAGS = $(module) -avoid-version
tests_hostile_guest_la_SOURCES = tests/hostile/guest.c
tests_hostile_guest_la_LIBADD = libembedded.la
tests_hostile_guest_la_CPPFLAGS = $(AM_CPPFLAGS) -DGPUEV_EMBED
tests_hostile_guest_la_LDFLAGS = $(module) -avoid-version

tests_libtested_la_CPPFLAGS += -D_GNU_SOURCE -include $(srcdir)/tests/support/simulated.h \
	-Dgetpid=simulated_getpid -Dmadvise=simulated_madvise \
	-Dpthread_create=simulated_pthread_create -Dpthread_join=simulated_pthread_join
tests_libtested_la_SOURCES += tests/support/simulated.h
tests_suite_SOURCES += tests/support/files.c tests/support/simulation.c tests/system/linux.c \
	tests/unit/loader.c tests/unit/driver.c tests/unit/fallback.c tests/unit/ipc.c \
	tests/unit/side_effects.c tests/unit/schedule.c \
	tests/support/codes.h tests/unit/advice.c tests/hostile/unseen.c tests/hostile/layers.c tests/hostile/isolated.c \
	tests/hostile/harm.c \
	tests/hostile/fork.c tests/hostile/exit.c tests/hostile/plugin.c \
	tests/hostile/resources.c tests/hostile/crashes.c tests/systematic/sweep.c \
	tests/hostile/helper_threads.c tests/hostile/descheduled.c
tests_suite_LDFLAGS = $(in_place)
include tests/paced/Makefile.am

# The layer for macOS and the BSDs, which plain POSIX lets us run here.
tests_libportable_la_SOURCES = src/gpuev.c
tests_libportable_la_CPPFLAGS = $(AM_CPPFLAGS) -DGPUEV_PORTABLE
tests_suite_portable_SOURCES = $(harness) tests/support/files.c tests/system/portable.c \
	tests/unit/alarm.c
tests_suite_portable_CPPFLAGS = $(test_cppflags)
tests_suite_portable_LDADD = tests/libportable.la $(CHECK_LIBS)
tests_suite_portable_LDFLAGS = $(in_place)

tests_suite_cxx_SOURCES = $(harness) tests/support/cxx.hpp tests/unit/cxx.cpp \
	tests/unit/cxx_foreign.cpp
tests_suite_cxx_CPPFLAGS = $(test_cppflags)
tests_suite_cxx_LDADD = $(LDADD) $(CHECK_LIBS)
tests_suite_cxx_LDFLAGS = $(in_place)
if HAVE_CUDA
tests_suite_cxx_CPPFLAGS += -DTEST_CCCL -isystem $(CUDA_DIR)/include/cccl -isystem $(CUDA_DIR)/include
endif

tests_suite_coro_SOURCES = $(harness) tests/support/cxx.hpp tests/unit/coro.cpp
tests_suite_coro_CPPFLAGS = $(test_cppflags)
tests_suite_coro_CXXFLAGS = $(AM_CXXFLAGS) -std=c++20
tests_suite_coro_LDADD = $(tests_suite_cxx_LDADD)
tests_suite_coro_LDFLAGS = $(in_place)

if HAVE_CHECK
suites += tests/suite tests/suite-portable
check_PROGRAMS += tests/suite tests/suite-portable
if HAVE_CXX
suites += tests/suite-cxx
check_PROGRAMS += tests/suite-cxx
endif
if HAVE_CORO
suites += tests/suite-coro
check_PROGRAMS += tests/suite-coro
endif
endif

# Without a runtime to test on, only the bundle builds this.
EXTRA_PROGRAMS = tests/suite-hip
tests_suite_hip_SOURCES = $(event_tests) tests/support/simulation.c tests/system/linux.c \
	tests/hip/kernel.h tests/hip/adapter.h tests/hip/adapter.c tests/hip/typed.h tests/hip/own.c \
	tests/hip/syncs.c
tests_suite_hip_CPPFLAGS = $(test_cppflags) -DTEST_HIP
tests_suite_hip_LDADD = $(tests_suite_LDADD)
tests_suite_hip_LDFLAGS = $(in_place)
CLEANFILES += tests/suite-hip
if HAVE_HIP
check_PROGRAMS += tests/suite-hip
check_LTLIBRARIES += tests/hip/sim.la tests/hip/guest.la
tests_hip_guest_la_SOURCES = tests/hip/guest.c
tests_hip_guest_la_LIBADD = libembedded.la
tests_hip_guest_la_CPPFLAGS = $(AM_CPPFLAGS) -DGPUEV_EMBED
tests_hip_guest_la_LDFLAGS = $(module) -avoid-version
tests_hip_sim_la_SOURCES = tests/hip/sim/sim.h tests/hip/sim/drm/drm.h tests/hip/sim/driver.c \
	tests/hip/sim/events.c tests/hip/sim/queues.c
tests_hip_sim_la_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/tests/hip/sim
tests_hip_sim_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -U_FORTIFY_SOURCE
tests_hip_sim_la_LDFLAGS = $(module) -avoid-version
endif

if HAVE_CUDA
check_LTLIBRARIES += tests/libproof.la
tests_libproof_la_SOURCES = tests/cuda_h.c
tests_libproof_la_CPPFLAGS = $(AM_CPPFLAGS) -isystem $(CUDA_DIR)/include
endif

longest_tests = tests/run/hangs.sh tests/scripts/fake.sh
TESTS += tests/scripts/gpu.sh tests/scripts/info.sh tests/scripts/examples.sh \
	tests/scripts/library.sh tests/scripts/linking.sh tests/scripts/hip.sh
endif

TEST_EXTENSIONS = .sh
AM_TESTS_ENVIRONMENT = export CC='$(CC)' CXX='$(CXX)' CUDA_DIR='$(CUDA_DIR)' SUITES='$(suites)' \
	EXEEXT='$(EXEEXT)' HIP_RUNTIMES='$(HIP_RUNTIMES)';
EXTRA_DIST += tests/scripts tests/relay tests/hip/hip_h.cpp tests/hip/syncs.cpp tests/hip/sim/topology.sh

test_programs = $(check_PROGRAMS) $(check_LTLIBRARIES) $(check_DATA)
test-programs: all $(test_programs)

# Automake's closing lines count scripts; this counts the tests inside them.
check-summary:
	@$(srcdir)/tests/scripts/summary.sh $(TEST_LOGS)

check-long: test-programs
	TEST_OPERATIONS=1000000 CK_RUN_SUITE=model.c tests/suite fake
	TEST_OPERATIONS=1000000 CK_RUN_SUITE=model.c TEST_SEED=$$$$ tests/suite fake
	SOAK_SECONDS=60 CK_RUN_SUITE=soak.c tests/suite fake

# Breaks the code at random, to see what the tests notice. MUTANTS takes the script's options.
mutants: distdir
	python3 $(srcdir)/tests/mutants.py $(distdir) $(MUTANTS)
EXTRA_DIST += tests/mutants.py

# In a copy of the sources, so that it works whether or not this build is in the source folder.
# A thread that is stalled at an exit can make gcov derive a negative count, which gcovr must skip.
coverage: distdir
	rm -rf coverage-build && mv $(distdir) coverage-build
	hip='$(HIP_RUNTIMES)'; cd coverage-build && ./configure -q --without-cuda --with-hip="$${hip:-no}" \
		CFLAGS='-O0 --coverage -fprofile-update=atomic' LDFLAGS=--coverage && \
		$(MAKE) test-programs && tests/suite fake && tests/suite-portable fake && \
		$(MAKE) check TESTS=tests/scripts/hip.sh && \
		gcovr --gcov-ignore-parse-errors --filter src/ --fail-under-line 95
