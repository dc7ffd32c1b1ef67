# SPDX-License-Identifier: MIT
"""The server of docs/python.md, as it is written there, in a hang. On the fake driver and a GPU."""

import re
from pathlib import Path

import pytest
from conftest import HOST, run_program

PAGE = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
[SERVER] = [code for code in re.findall(r"```python\n(.*?)```", PAGE, re.S) if "asyncio" in code]

# Each defines model, batch, hang() and hang_is_over().
STAND_IN = """
import conftest, contextlib, ctypes as c, threading, types
sys.modules["torch"] = types.SimpleNamespace(inference_mode=contextlib.nullcontext)
gpu = conftest.Driver()
hung, work = gpu.stream(0), gpu.stream(0)
class Tensor:
    def cuda(self): gpu.use(0); return self
    def cpu(self): gpu.call("cuStreamSynchronize", None); return self
def model(batch):
    for _ in range({layers} * 40): work.release(); work.page[0] += 1; work.hold()
    return batch
batch, hang_is_over = Tensor(), hung.is_done
def hang(): threading.Timer(5, hung.hold().release).start()
"""
ENCODER = """
import torch
layers = [torch.nn.TransformerEncoderLayer(256, 4, batch_first=True) for _ in range({layers})]
model, batch = torch.nn.Sequential(*layers).cuda().eval(), torch.ones(1, 64, 256)
"""
LLAMA = """
import model_with_a_hang, torch
llama, batch = model_with_a_hang.llama().eval(), torch.ones(1, 16, dtype=torch.long)
model = lambda tokens: llama(tokens).logits
"""
ON_GPU = """
end = gpuev.Event(); hang_is_over = end.ready
def hang(): torch.cuda._sleep(10_000_000_000); end.record()
"""
CLIENTS = """
async def request(delay, timeout):
    await asyncio.sleep(delay)
    try: await infer(model, batch, timeout); return "answered"
    except asyncio.TimeoutError: return "too late" if hang_is_over() else "timed out"
async def main():
    print(*set(await asyncio.gather(*[request(0, 60) for _ in range(4)])))
    hang()
    print(*set(await asyncio.gather(*[request(i * 0.05, 0.5) for i in range(16)])))
    await asyncio.to_thread(print, "the hang is over:", hang_is_over())
    print(await request(0, 60))
asyncio.run(main())
"""
MODELS = {
    "fake": {f"{n} layers": STAND_IN.format(layers=n) for n in (12, 32)},
    "gpu": {
        **{f"{n} layers": ENCODER.format(layers=n) + ON_GPU for n in (12, 32)},
        "llama": LLAMA + ON_GPU,
    },
}[HOST]


@pytest.mark.parametrize("model", MODELS)
def test_every_request_times_out_while_the_hang_lasts(model):
    said = run_program(MODELS[model] + SERVER + CLIENTS, FAKE_CUDA_WAITS="spin")
    assert said.splitlines() == ["answered", "timed out", "the hang is over: False", "answered"]
