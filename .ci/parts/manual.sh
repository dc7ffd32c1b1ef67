# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The manual's C and C++, and its links and names. The parts for Python and Java run theirs.
. "$(dirname "$0")/../common.sh"

"$root/.ci/guide.py"

echo 'whole programs run, and fragments compile'
flags=(-Wall -Wextra -Werror -I"$root/include")
cc -c "${flags[@]}" "$root/src/gpuev.c"
code_of "$root"/{README,docs/cxx,docs/hip}.md
sed '/^## cuDF/,$d' "$root/docs/migrating.md" >migrating.md
code_of migrating.md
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

echo 'each link has its file and its heading, and each name exists'
for page in "$root"/{README,docs/*}.md; do
    while read -r link; do
        file=$(dirname "$page")/${link%%#*}
        [ -e "$file" ] || die "$page links to $link"
        [[ $link != *#* ]] || sed -n 's/^##* //p' "$file" | tr 'A-Z ' 'a-z-' | grep -x "${link#*#}" >/dev/null ||
            die "$page links to $link"
    done < <(grep -oP '\]\(\K[^)]+' "$page")
done
names() { grep -rohE '\b(gpuev|GPUEV)_[A-Za-z_]*[A-Za-z]\b' "$@" | sort -u; }
unknown=$(comm -23 <(names "$root"/{README.md,docs/*.md,man/*.[17]}) \
    <(names "$root"/{include,src,run,CMakeLists.txt,Makefile.am,packaging,bindings}))
[ -z "$unknown" ] || die "the manual names $unknown"
