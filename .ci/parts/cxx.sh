# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The C++ headers under other people's flags, with both compilers.
. "$(dirname "$0")/../common.sh"
need clang

clients=$root/.ci/client/cxx
export GPUEV_MODE=off LIBRARY_PATH=$work LD_LIBRARY_PATH=$work
cc -c -fPIC -DGPUEV_EMBED -I"$root/include" "$root/src/gpuev.c" -o embedded.o
cc -shared -fPIC -I"$root/include" "$root/src/gpuev.c" -o libgpuev.so

for compiler in g++ clang++; do
    cxx=("$compiler" -std=c++20 -Wall -Wextra -Werror -I"$root/include")

    echo "($compiler) a plugin's error is recognised, and the plugin unloads"
    quietly "${cxx[@]}" "$clients/host.cpp" -lgpuev -ldl -o host
    quietly "${cxx[@]}" "$clients/host.cpp" -O2 -rdynamic -lgpuev -ldl -o exporting-host
    for options in '-O0 -lgpuev' '-O0 -fvisibility=hidden -lgpuev' '-O0 -DGPUEV_EMBED embedded.o' '-O2 -lgpuev'; do
        # shellcheck disable=SC2086 # the options are meant to split
        quietly "${cxx[@]}" -shared -fPIC "$clients/plugin.cpp" $options -o plugin.so
        prints 'the status matches' ./host ./plugin.so
        prints 'the plugin is gone' ./host ./plugin.so
        if nm -DC --defined-only plugin.so | grep ' u '; then die "$options: the above is unique"; fi
        if [[ $options = *EMBED* ]] && nm -DC --defined-only plugin.so | grep -E 'gpuev::|^[^(<]* gpuev_[a-z_]*$'; then
            die 'an embedding plugin exports the above'
        fi
    done
    prints 'the category is shared' ./exporting-host ./plugin.so

    echo "($compiler) with no exceptions, a failure terminates"
    quietly "${cxx[@]}" -fno-exceptions -fno-rtti "$clients/no_exceptions.cpp" -lgpuev
    prints 'terminated: making this event failed with GPUEV_ERR_NO_GPU' ./a.out

    quietly "${cxx[@]}" -O2 -c "$clients/lifetimes.cpp"

    echo "($compiler) too old a standard draws one error, which names the cure"
    for old in gpuev.hpp:14:17 gpuev_coro.hpp:17:20; do
        IFS=: read -r header given wanted <<<"$old"
        if "${cxx[@]}" -std="c++$given" -fsyntax-only -x c++ - <<<"#include <$header>" 2>errors ||
            [ "$(grep -c ' error: ' errors)" != 1 ] || ! grep -q -- "-std=c++$wanted" errors; then
            die "$header as C++$given: $(cat errors)"
        fi
    done
done

echo 'clang warns of each reference that dangles'
clang++ -std=c++17 -DDANGLING -I"$root/include" -fsyntax-only "$clients/lifetimes.cpp" 2>warnings
diff <(grep -n '// dangles' "$clients/lifetimes.cpp" | cut -d: -f1) <(grep ': warning: ' warnings | cut -d: -f2 | uniq)

echo "CCCL 3.2, which has events too; make check has the toolkit's own"
from_conda cccl cccl=3.2 cuda-cudart-dev_linux-64=13.0 cuda-crt-dev_linux-64=13.0
quietly g++ -std=c++17 -Wall -Werror -D_GNU_SOURCE -DTEST_CCCL -I"$root/include" -isystem cccl/include/cccl \
    -isystem cccl/targets/x86_64-linux/include -fsyntax-only "$root/tests/unit/cxx_foreign.cpp"
