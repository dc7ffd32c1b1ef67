# SPDX-License-Identifier: MIT
"""usage: model_with_a_hang.py WAY SECONDS. A PyTorch program that knows nothing of gpuev.

After some healthy steps, a kernel of about that many seconds runs in the middle of 32 layers.
"""

import os
import resource
import sys

import torch
import transformers

CYCLES_A_SECOND = 1_980_000_000


def llama():
    sizes = dict(hidden_size=256, intermediate_size=512, num_attention_heads=4, vocab_size=1000)
    config = transformers.LlamaConfig(num_hidden_layers=32, use_cache=False, **sizes)
    return transformers.LlamaForCausalLM(config).to("cuda", torch.bfloat16)


def training(model, tokens):
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)

    def step():
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        return loss

    return step


def eager(model, tokens):
    """Given its mask, the model never waits, so the hang is met in a full launch queue."""
    mask = torch.ones(1, 1, 16, 16, dtype=torch.bool, device="cuda").tril()
    return torch.no_grad()(lambda: model(tokens, attention_mask=mask).logits.sum())


def compiled(model, tokens):
    """Each layer is compiled by itself, so that one compilation serves all."""
    for layer in model.model.layers:
        layer.forward = torch.compile(layer.forward)
    return eager(model, tokens)


def graph(model, tokens):
    """Each step is captured anew, so that the hang can be inside a graph."""
    forward = eager(model, tokens)
    forward()

    def step():
        captured = torch.cuda.CUDAGraph()
        with torch.cuda.graph(captured):
            result = forward()
        captured.replay()
        return result.item()

    return step


def nccl(model, tokens):
    torch.distributed.init_process_group(
        "nccl", init_method=os.environ["STORE"], rank=int(os.environ["RANK"]), world_size=1
    )
    return training(torch.nn.parallel.DistributedDataParallel(model), tokens)


def stuck_here(step):
    results = [step() for _ in range(4)]
    return float(results[-1])


def main(way, seconds):
    def hang(*_):
        hook.remove()
        torch.cuda._sleep(int(float(seconds) * CYCLES_A_SECOND))

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    model, tokens = llama(), torch.ones(1, 16, dtype=torch.long, device="cuda")
    step = globals()[way](model, tokens)
    torch.cuda._sleep(1)
    stuck_here(step)
    print("healthy so far", file=sys.stderr, flush=True)
    hook = model.model.layers[16].register_forward_hook(hang)
    stuck_here(step)


if __name__ == "__main__":
    main(*sys.argv[1:])
