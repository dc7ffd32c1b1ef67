# gpuev-cudart, which the top-level Makefile.am includes.
