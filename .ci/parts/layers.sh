# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Calls and includes point down, and drivers and systems are named only where they belong.
. "$(dirname "$0")/../common.sh"
need gcc-mingw-w64-x86-64-win32

layers=(base os backend event wait sync)

# check_layers TREE: prints each breach in a copy of the project.
check_layers() (
    cd "$1/src"
    mapfile -t sources < <(sed -n 's/^#include "\(.*\.c\)"/\1/p' gpuev.c)
    diff <(printf '%s\n' "${sources[@]}" | sort) <(find "${layers[@]}" -name '*.c' | sort) || true
    diff <(printf '%s\n' "${sources[@]%%/*}" | uniq) <(printf '%s\n' "${layers[@]}") || true

    # A file may use only what a file before it in the list defines, so there is no cycle either.
    for compiler in gcc 'gcc -DGPUEV_PORTABLE' x86_64-w64-mingw32-gcc; do
        for source in "${sources[@]}"; do
            $compiler -std=c11 -I../include -c "$source" -o "$work/layer.o"
            nm -g "$work/layer.o" | sed "s|^|$source |"
        done | awk '$NF !~ /gpuev_/ || $NF ~ /refptr/ { next }
            $(NF - 1) == "U" { if (!($NF in defined)) early[$NF] = $1; next }
            { defined[$NF] = $1; if ($NF in early) print early[$NF] " uses " $NF " of " $1 }'
    done

    for ((i = 0; i < ${#layers[@]} - 1; i++)); do
        above=$(IFS='|' && echo "${layers[*]:i+1}")
        grep -rnE "#include \"(\.\./)+($above)/" "${layers[i]}" || true
    done
    grep -rnE 'CUDA|HIP|NVIDIA|AMD|ROCm|cuda|(\b|_)(hip|amd|nvidia)|\bcu[A-Z]|(gpuev__cu|GPUEV__CU)_' "${layers[@]}" \
        --exclude-dir={cuda,hip} --exclude='vendors.[ch]' || true
    grep -rnE '^ *# *(el)?if.*(_WIN32|__linux|__APPLE|__GNUC|__clang|_MSC_VER|GPUEV__(LINUX|WINDOWS|PORTABLE))' \
        backend event wait sync || true
    grep -rnE 'GPUEV__(ON_LINUX|PER_SYSTEM)' backend event wait sync --exclude-dir={cuda,hip} || true
    grep -rnE '__attribute__|__builtin_|__typeof__|__declspec|__asm__' . --exclude=compiler.h || true
)

check_layers "$root" >breaches
[ ! -s breaches ] || die "the layers are breached: $(cat breaches)"

# The check must be able to fail.
mkdir breached
cp -R "$root/src" "$root/include" breached
echo 'void gpuev__up(void); void gpuev__up(void) { gpuev_queue_free(NULL); }' >>breached/src/event/life.c
check_layers breached | grep 'event/life.c uses gpuev_queue_free' >/dev/null ||
    die 'a call into a higher folder goes unnoticed'
echo 'no file calls or includes upwards'

grep -oP '^ *\Kgpuev_\w+' "$root/src/gpuev.map" | while read -r call; do
    grep -qw "$call" "$root"/tests/{systematic/sweep.c,support/helpers.c} || die "the failure sweep omits $call"
done
