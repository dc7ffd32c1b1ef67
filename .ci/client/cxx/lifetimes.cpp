// SPDX-License-Identifier: MIT
// Draws a warning for each marked line if DANGLING is defined, and otherwise none.
#include <gpuev.hpp>

gpuev::event_ref copy_of(gpuev::event_ref event);

bool sound(gpuev::queue &queue, gpuev::stream_ref stream, gpuev::event &owner)
{
    const gpuev::event_ref named = owner, copied = copy_of(named),
                           wrapped = gpuev::event_ref(owner);
    const gpuev::event_ref converted = static_cast<gpuev::event &&>(owner);

    queue.add(gpuev::event(stream), nullptr);
    gpuev::stream_wait(stream, gpuev::event(stream));
    return gpuev::wait_all({copied, wrapped, converted, gpuev::event(stream)}, gpuev::forever);
}

#ifdef DANGLING
gpuev::event_ref unsound(gpuev::pool &pool, gpuev::stream_ref stream)
{
    gpuev::event_ref made = gpuev::event(stream);  // dangles
    gpuev::event_ref pooled(pool.record(stream));  // dangles
    gpuev::event_ref braced{gpuev::event(stream)}; // dangles
    const gpuev::event local(stream);

    gpuev::wait_all({made, pooled, braced});
    return local; // dangles
}
#endif
