# The tests of the paced driver. tests/Makefile.am includes this file, on Linux.

tests_suite_SOURCES += tests/paced/paced.h tests/paced/spin.c tests/paced/waits.c \
	tests/paced/imports.c tests/paced/alarms.c

# The fake again, with its imports bound at once, in a read-only table, and called with no stubs.
check_LTLIBRARIES += tests/paced/libcuda.la tests/paced/late.la
tests_paced_libcuda_la_SOURCES = $(fake_sources)
tests_paced_libcuda_la_CPPFLAGS = $(tests_fake_libcuda_la_CPPFLAGS)
tests_paced_libcuda_la_CFLAGS = $(tests_fake_libcuda_la_CFLAGS) -fno-plt
tests_paced_libcuda_la_LDFLAGS = $(tests_fake_libcuda_la_LDFLAGS) -Wl,-z,now,-z,relro
tests_paced_late_la_SOURCES = tests/paced/late.c
tests_paced_late_la_LIBADD = libgpuev.la
tests_paced_late_la_LDFLAGS = $(module) -avoid-version
