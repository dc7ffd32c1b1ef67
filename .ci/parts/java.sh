# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The jar, and its tests on Java 8 and on Debian's.
. "$(dirname "$0")/../common.sh"
need default-jdk-headless junit4

from_conda oldest openjdk=8
configure build
quietly make -C build java tests/fake/libcuda.la
cd build
quietly "$root/bindings/java/tests/build.sh"

code_of "$root"/{README,docs/java}.md
prints 'done' java -cp gpuev.jar README-*.java
prints delivered java -cp gpuev.jar java-*.java

# junit JAVA CLASS
junit() {
    prints 'OK (' timeout 300 "$1" -Xcheck:jni -Djava.library.path=. -cp '.:*' org.junit.runner.JUnitCore "$2"
    # Java 8's own launcher draws a warning first.
    if sed 0,/JUnit/d "$work/log" | grep WARNING; then die 'the JVM found fault with a JNI call'; fi
    echo "($("$1" -version 2>&1 | sed -n 1p), $2) $(grep OK "$work/log")"
}
for java in "$work/oldest/bin/java" java; do
    junit "$java" NoGpuTest
    GPUEV_DRIVER=$PWD/tests/fake/.libs/libcuda.so.1 junit "$java" GpuTest
done
