"""On AMD's runtime, with a GPU or the simulated device."""

import ctypes as c

import gpuev


def test_naming_a_device_keeps_the_applications_last_error():
    hip = c.CDLL("libamdhip64.so")
    stream = gpuev.Stream(0, device=0, hip=True)
    assert gpuev.available(hip=True) and hip.hipFree(None) == 0
    error = hip.hipSetDevice(99)
    event = gpuev.Event().record(stream)
    event.hold(stream)
    assert event.wait(20) and gpuev.wait(stream, 20) and gpuev.wait(stream)
    assert error != 0 and hip.hipGetLastError() == error
