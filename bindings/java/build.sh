#!/bin/sh
# SPDX-License-Identifier: MIT
# Builds gpuev.jar, with the library inside, in the current folder. Needs a JDK, 9 or later.
set -eu
here=$(dirname "$0")
jdk=${JAVA_HOME:-$(dirname "$(dirname "$(realpath "$(command -v javac)")")")}
arch=$("$jdk/bin/java" -XshowSettings:properties -version 2>&1 | sed -n 's/^ *os.arch = //p')
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT

# Later JDKs warn that release 8 is old.
"$jdk/bin/javac" --release 8 -Xlint:all,-options -Werror -d "$classes" "$here"/gpuev/*.java
mkdir "$classes/gpuev/Linux-$arch" "$classes/META-INF"
# shellcheck disable=SC2086 # the variables are meant to split
${CC:-cc} -std=c11 ${CFLAGS:--O2} -shared -fPIC -pthread -fvisibility=hidden -DGPUEV_EMBED \
    -I"$here/../../include" -I"$jdk/include" -I"$jdk/include/linux" "$here/native.c" \
    "$here/../../src/gpuev.c" ${LDFLAGS-} -ldl -o "$classes/gpuev/Linux-$arch/libgpuev_jni.so"
cp "$here/../../COPYING" "$classes/META-INF"
"$jdk/bin/jar" cf gpuev.jar -C "$classes" .
