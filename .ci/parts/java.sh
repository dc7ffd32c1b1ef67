# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The jar, and its tests on Java 8, on Debian's, and on one with virtual threads.
. "$(dirname "$0")/../common.sh"
need default-jdk-headless junit4 gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user maven \
    libmaven-{compiler,resources,install}-plugin-java junit5 # whose list of versions the plugins import

from_conda oldest openjdk=8
from_conda virtual openjdk=21
configure build
quietly make -C build java jar tests/fake/libcuda.la
cd build
code_of "$root"/{README,docs/java}.md
prints 'done' java -cp gpuev.jar README-*.java

echo 'the portable jar, which the rest of this part uses'
cp "dist/gpuev-$version.jar" gpuev.jar
mkdir unpacked && env -C unpacked jar xf ../gpuev.jar
fits_glibc_2_17 unpacked/gpuev/Linux-{amd64,aarch64}/libgpuev_jni.so
prints "Implementation-Version: $version" cat unpacked/META-INF/MANIFEST.MF
prints 'gpuev.jar automatic' java --module-path gpuev.jar --describe-module gpuev
prints gpuev/Event.java jar tf "dist/gpuev-$version-sources.jar"
prints gpuev/Event.html jar tf "dist/gpuev-$version-javadoc.jar"
quietly "$root/bindings/java/tests/build.sh"
prints delivered java -cp gpuev.jar java-*.java

# junit CLASS [OPTION...], with $java
junit() {
    prints 'OK (' timeout 300 "$java" -Xcheck:jni -Djava.library.path=. "${@:2}" -cp '.:*' \
        org.junit.runner.JUnitCore "$1"
    # Java 8's own launcher draws a warning first.
    if sed 0,/JUnit/d "$work/log" | grep WARNING; then die 'the JVM found fault with a JNI call'; fi
    echo "($("$java" -version 2>&1 | sed -n 1p), $*) $(grep OK "$work/log")"
}
fake=$PWD/tests/fake/.libs/libcuda.so.1
for java in "$work/oldest/bin/java" java "$work/virtual/bin/java"; do
    junit NoGpuTest
    GPUEV_DRIVER=$fake junit GpuTest
    junit NoGpuTest -Djava.io.tmpdir=/nonexistent -Dcause=/nonexistent
done

echo 'where the library in the jar does not load'
java=java
junit NoGpuTest -Dos.arch=sparc -Dcause=Linux-sparc
junit NoGpuTest '-Dos.name=Mac OS X' '-Dcause=Mac OS X'
junit NoLibraryTest -Dos.name=FreeBSD -Dcause=FreeBSD
GPUEV_DRIVER=$fake junit NoLibraryTest -Djava.io.tmpdir=/nonexistent -Dcause=/nonexistent
GPUEV_DRIVER=$fake junit GpuTest -Djava.io.tmpdir=/nonexistent "-Djava.library.path=.:unpacked/gpuev/Linux-amd64"

echo "a Maven project, offline, with Debian's plugins"
cp -rL /usr/share/maven-repo repository
mvn=(mvn --batch-mode --offline -Dmaven.repo.local="$PWD/repository")
plugin() { echo "org.apache.maven.plugins:maven-$1-plugin:$(dpkg-query -Wf '${source:Upstream-Version}' "libmaven-$1-plugin-java")"; }
quietly "${mvn[@]}" "$(plugin install):install-file" -Dfile="dist/gpuev-$version.jar" -DpomFile="dist/gpuev-$version.pom" \
    -Dsources="dist/gpuev-$version-sources.jar" -Djavadoc="dist/gpuev-$version-javadoc.jar"
cp -r "$root/.ci/client/maven" client
quietly "${mvn[@]}" -f client -Dgpuev.version="$version" "$(plugin compiler):compile"
prints 'done, no-driver' java --module-path "client/target/classes:repository/gpuev/gpuev/$version/gpuev-$version.jar" -m client/client.Main

echo 'aarch64, under emulation'
mkdir -p apt/lists/partial
apt=(apt-get -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oDir::State::Lists="$PWD/apt/lists"
    -oDir::State::status=/dev/null -oDir::Cache="$PWD/apt")
quietly "${apt[@]}" update
quietly "${apt[@]}" download openjdk-17-jre-headless libc6 libstdc++6 libgcc-s1 zlib1g
for package in ./*.deb; do dpkg -x "$package" arm; done
prints 'done, no-driver' qemu-aarch64 -L "$PWD/arm" arm/usr/lib/jvm/java-17-openjdk-arm64/bin/java \
    -cp client/target/classes:gpuev.jar client.Main
