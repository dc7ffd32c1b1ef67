# SPDX-License-Identifier: MIT
"""PyTorch loops that know nothing of gpuev, for compare.py. They answer as waits.cu does."""

import ctypes
import functools
import sys
import time
from typing import Any, Callable

if sys.argv[1:] == ["blocking"]:
    driver = ctypes.CDLL("libcuda.so.1")
    assert driver.cuInit(0) == 0 and driver.cuDevicePrimaryCtxSetFlags_v2(0, 4) == 0

import torch  # noqa: E402
import transformers  # noqa: E402

Round = Callable[[], object]


@functools.cache
def llama() -> Any:
    """A model of 1.1 billion random parameters."""
    torch.manual_seed(0)
    shape = transformers.LlamaConfig(
        hidden_size=2048, intermediate_size=5632, num_hidden_layers=22, num_key_value_heads=4
    )
    with torch.device("cuda"):
        return transformers.LlamaForCausalLM(shape).to(torch.bfloat16)


def training() -> Round:
    model = llama()
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    tokens = torch.randint(32000, (8, 1024), device="cuda")

    def step() -> object:
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        return loss.item()

    return step


def generating() -> Round:
    prompt = torch.randint(32000, (1, 64), device="cuda")
    return lambda: llama().generate(prompt, min_new_tokens=8, max_new_tokens=8, pad_token_id=0)


def graph_decoder() -> Round:
    """One token's matrix products, replayed as a graph, and the token read back."""
    model, graph = llama(), torch.cuda.CUDAGraph()
    state = torch.ones(1, 2048, device="cuda", dtype=torch.bfloat16)

    @torch.no_grad()  # type: ignore[misc]
    def decode() -> Any:
        hidden = state
        for layer in model.model.layers:
            hidden = hidden + layer.self_attn.o_proj(layer.self_attn.q_proj(hidden))
            hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
        return model.lm_head(hidden).argmax()

    decode()
    with torch.cuda.graph(graph):
        token = decode()
    return lambda: (graph.replay(), token.item())


def small_operations() -> Round:
    numbers = torch.ones(1024, device="cuda")
    return lambda: sum([numbers * 2] * 20).sum().item()


LOOPS = {
    "PyTorch, graph decoder": (150, graph_decoder),
    "PyTorch, training 1.1B": (3, training),
    "PyTorch, generate": (3, generating),
    "PyTorch, small operations": (1000, small_operations),
}


def measure(rounds: int, one_round: Round) -> None:
    for _ in range(rounds // 3):
        one_round()
    cpu, ends = time.process_time(), [time.perf_counter()]
    for _ in range(rounds):
        one_round()
        ends.append(time.perf_counter())
    cpu, took = time.process_time() - cpu, ends[-1] - ends[0]
    worst = max(end - start for start, end in zip(ends, ends[1:]))
    print(took / rounds * 1e6, worst * 1e6, 100 * cpu / took, flush=True)


made: dict[str, Round] = {}
for line in sys.stdin:
    name = line.strip()
    count, make = LOOPS[name]
    if name not in made:
        made[name] = make()
    measure(count, made[name])
    torch.cuda.empty_cache()
