#!/bin/sh
# SPDX-License-Identifier: MIT
# usage: build.sh [ARCHITECTURE=COMPILER...]
# Builds gpuev.jar in the current folder, with a library for each architecture, which Java's os.arch
# names. With no argument, that is this host's, by $CC. Needs a JDK, 9 or later.
set -eu
here=$(dirname "$0")
jdk=${JAVA_HOME:-$(dirname "$(dirname "$(realpath "$(command -v javac)")")")}
version=$(sed -n 's/^#define GPUEV_VERSION "\(.*\)"/\1/p' "$here/../../include/gpuev.h")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
[ $# != 0 ] ||
    set -- "$("$jdk/bin/java" -XshowSettings:properties -version 2>&1 | sed -n 's/^ *os.arch = //p')=${CC:-cc}"

# Later JDKs warn that release 8 is old.
"$jdk/bin/javac" --release 8 -Xlint:all,-options -Werror -d "$work/jar" "$here"/gpuev/*.java
for target; do
    folder=$work/jar/gpuev/Linux-${target%%=*}
    mkdir "$folder"
    # shellcheck disable=SC2086 # the variables are meant to split
    ${target#*=} -std=c11 ${CFLAGS:--O2} -shared -fPIC -pthread -fvisibility=hidden -DGPUEV_EMBED \
        -I"$here/../../include" -I"$jdk/include" -I"$jdk/include/linux" "$here/native.c" \
        "$here/../../src/gpuev.c" ${LDFLAGS-} -ldl -o "$folder/libgpuev_jni.so"
done
mkdir "$work/jar/META-INF"
cp "$here/../../COPYING" "$work/jar/META-INF"
printf 'Automatic-Module-Name: gpuev\nImplementation-Title: gpuev\nImplementation-Version: %s\n' \
    "$version" >"$work/manifest"
"$jdk/bin/jar" cfm gpuev.jar "$work/manifest" -C "$work/jar" .
