// SPDX-License-Identifier: MIT
// The names that the manual's fragments of C++ take for granted.
#include <gpuev.hpp>

struct any_stream {
    operator CUstream_st *() const;
};

extern any_stream stream, other;
extern gpuev_event *ordinary;
extern CUevent_st *event, *m_event;
extern gpuev::queue queue;

void check(gpuev_status status);
void cpu_work();
void launch(any_stream on);
void report(std::chrono::nanoseconds time);
void use(CUevent_st *handle);
