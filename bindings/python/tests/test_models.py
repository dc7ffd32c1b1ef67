"""The watchdog around real models, on a GPU. It needs PyTorch and Transformers."""

import signal
import subprocess
import sys

import gpuev
import pytest
import torch
import transformers


@pytest.fixture(scope="module")
def llama():
    sizes = dict(hidden_size=256, intermediate_size=512, num_attention_heads=4, vocab_size=1000)
    config = transformers.LlamaConfig(num_hidden_layers=32, eos_token_id=None, **sizes)
    return transformers.LlamaForCausalLM(config).to("cuda", torch.bfloat16).eval()


@pytest.mark.parametrize("generate", [False, True])
def test_hang_inside_a_model_is_reported_while_it_lasts(gpu, llama, generate):
    def run():
        with torch.no_grad():
            return llama.generate(tokens, max_new_tokens=3) if generate else llama(tokens).logits

    def on_hang(hang):
        seen.append((hang.label, hang.last_finished, stream.is_done()))
        stream.release()

    tokens, stream, seen = torch.ones(1, 16, dtype=torch.long, device="cuda"), gpu.stream(0), []
    run()
    with gpuev.Watchdog(1, on_hang) as watchdog:
        for step in range(3):
            with watchdog.step(step):
                run()
        hook = llama.model.layers[1].register_forward_hook(
            lambda *_: (stream.hold(), hook.remove())[1]
        )
        with watchdog.step("hung"):
            run().sum().item()
    assert seen == [("hung", 2, False)]


@pytest.mark.parametrize("call", ["for _ in range(5000): compiled(x)", "torch.zeros(size[0])"])
def test_hang_in_a_call_that_holds_the_gil_aborts(call):
    program = f"""
import gpuev, resource, torch
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
x, size = torch.ones(1024, device="cuda"), torch.ones(1, dtype=torch.long, device="cuda")
compiled = torch.compile(lambda x: x.sin() + 1)
def stuck_here():
    {call}
stuck_here(); torch.cuda._sleep(1)
with gpuev.Watchdog(0.3, abort=True) as watchdog, watchdog.step("hung"):
    torch.cuda._sleep(8_000_000_000); stuck_here()"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == -signal.SIGABRT and "gpuev: step 'hung'" in done.stderr, done.stderr
    assert "in stuck_here" in done.stderr
