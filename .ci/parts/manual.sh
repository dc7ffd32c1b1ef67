# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The manual's C, C++, build recipes, links and names. The parts for Python and Java run their code.
. "$(dirname "$0")/../common.sh"
need cmake meson

"$root/.ci/guide.py"

echo 'whole programs run, and fragments compile'
flags=(-Wall -Wextra -Werror -I"$root/include")
cc -c "${flags[@]}" "$root/src/gpuev.c"
sed -n '/^## Porting/,$p' "$root/docs/guide.md" >porting.md
code_of "$root"/{README,docs/cxx,docs/platforms}.md porting.md
sed -i '/^-/d; s/^.//' ./*.diff
for source in *.c *.cpp *.diff; do
    case $source in *.c) compiler=(cc -std=c11) ;; *) compiler=(c++ -std=c++17) ;; esac
    if grep -q '^int main' "$source"; then
        quietly "${compiler[@]}" "${flags[@]}" "$source" gpuev.o
        quietly ./a.out
    elif [[ $source = *.c ]]; then
        quietly "${compiler[@]}" "${flags[@]}" -fsyntax-only "$source"
    else
        printf '#include "%s"\nvoid fragment() {\n#include "%s"\n}\n' \
            "$root/.ci/client/cxx/stand_ins.hpp" "$source" >fragment.cc
        quietly "${compiler[@]}" "${flags[@]}" -Wno-unused-but-set-variable -Wno-unused-variable -fsyntax-only fragment.cc
    fi
done

echo 'the FetchContent recipe and the wrap file build the first example'
tarball=gpuev-$version.tar.gz
tar -czf "$tarball" -C "$root" --transform "s,^,gpuev-$version/," CMakeLists.txt meson.build include packaging run src
sed "s|https://example.org|file://$work|; s/VERSION/$version/; s/CHECKSUM/$(sha256sum "$tarball" | cut -c-64)/" \
    "$root/docs/building.md" >building.md
code_of building.md
mkdir -p app/subprojects
cp README-*.c app/app.c
cp building-*.ini app/subprojects/gpuev.wrap
printf '%s\n' 'cmake_minimum_required(VERSION 3.14)' 'project(app C)' 'add_executable(app app.c)' |
    cat - building-*.cmake >app/CMakeLists.txt
printf '%s\n' "project('app', 'c')" "executable('app', 'app.c', dependencies: dependency('gpuev'))" >app/meson.build
quietly cmake -S app -B by-cmake
quietly cmake --build by-cmake --target app
quietly by-cmake/app
quietly meson setup by-meson app --force-fallback-for=gpuev
quietly meson compile -C by-meson
quietly by-meson/app

echo 'each link has its file and its heading, and each name exists'
for page in "$root"/{README,docs/*}.md; do
    while read -r link; do
        file=$(dirname "$page")/${link%%#*}
        [[ $link != '#'* ]] || file=$page
        [ -e "$file" ] || die "$page links to $link"
        [[ $link != *#* ]] || sed -n 's/^##* //p' "$file" | tr -d ".,'" | tr 'A-Z ' 'a-z-' |
            grep -x "${link#*#}" >/dev/null || die "$page links to $link"
    done < <(grep -oP '\]\(\K[^)]+' "$page")
done
names() { grep -rohE '\b(gpuev|GPUEV)_[A-Za-z_]*[A-Za-z]\b' "$@" | sort -u; }
unknown=$(comm -23 <(names "$root"/{README.md,docs/*.md,man/*.[17]}) \
    <(names "$root"/{include,src,run,CMakeLists.txt,Makefile.am,packaging,bindings}))
[ -z "$unknown" ] || die "the manual names $unknown"
