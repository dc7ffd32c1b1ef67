# The benchmark of the paced driver. run/Makefile.am includes this file.

EXTRA_DIST += run/bench/waits.cu run/bench/models.py run/bench/compare.py

if HAVE_NVCC
run/bench/waits: run/bench/waits.cu
	$(AM_V_GEN)$(MKDIR_P) run/bench && $(NVCC) -std=c++17 -O2 $(NVCCFLAGS) -o $@ \
	$(srcdir)/run/bench/waits.cu -lcublas
CLEANFILES += run/bench/waits

compare_paced = python3 $(srcdir)/run/bench/compare.py --launcher run/gpuev-run
bench-paced: all run/bench/waits
	$(compare_paced) run/bench/waits
bench-paced-models: all
	$(compare_paced) models
endif
