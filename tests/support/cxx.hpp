// SPDX-License-Identifier: MIT
// What the C++ tests have in common.
#ifndef CXX_HPP
#define CXX_HPP

#include "gpuev.hpp"

#include "harness.h"

using namespace std::chrono_literals;
using gpuev::device;
using gpuev::event;
using gpuev::event_ref;
using gpuev::flags;

template <class F> gpuev::error thrown_by(F call)
{
    try {
        call();
    } catch (const gpuev::error &error) {
        return error;
    }
    ck_abort_msg("nothing was thrown");
}

#endif
