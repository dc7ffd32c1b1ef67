#!/bin/sh
# SPDX-License-Identifier: MIT
# Builds the tests beside gpuev.jar, with Debian's JUnit. The folder then runs on any Linux host:
#     java -Xcheck:jni -Djava.library.path=. -cp '.:*' org.junit.runner.JUnitCore GpuTest
set -eu
here=$(dirname "$0")
support=$here/../../../tests/support
jdk=$(dirname "$(dirname "$(realpath "$(command -v javac)")")")

cp -L /usr/share/java/junit4.jar /usr/share/java/hamcrest.jar .
javac --release 8 -Xlint:all,-options,-path -Werror -cp '*' -d . "$here"/*.java
cc -D_GNU_SOURCE -shared -fPIC -pthread -I"$here/../../../include" -I"$jdk/include" -I"$jdk/include/linux" \
    "$here/work.c" "$support/gpu.c" "$support/host.c" "$support/posix.c" -ldl -o libwork.so
