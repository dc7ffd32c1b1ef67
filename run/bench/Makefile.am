# The benchmark of the paced driver. run/Makefile.am includes this file.
