"""Every way of applying a mask, against the plain definition.

Without a GPU, the Triton kernel runs in Triton's interpreter.
"""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch

import maskwright as mw
from maskwright import _torch
from maskwright.integrations.torch import DeviceBitmask
from support import ROOT, matchers_along

GPU = torch.cuda.is_available()
needs_gpu = pytest.mark.skipif(not GPU, reason="there is no GPU")
DTYPES = [torch.float32, torch.float16, torch.bfloat16]


@pytest.fixture(params=["rust", "torch", "triton"])
def backend(request):
    """A function like `apply_bitmask`, and the device that it works on."""
    if request.param == "rust":
        return mw.apply_bitmask, "cpu"
    if request.param == "torch":
        return partial(_torch.apply_on_device, _torch.apply_with_torch), "cpu"
    if GPU:
        return mw.apply_bitmask, "cuda"
    pytest.importorskip("triton")
    from maskwright._triton import apply_with_triton

    return partial(_torch.apply_on_device, apply_with_triton), "cpu"


def masked(logits, bitmask, rows=None):
    result = logits.cpu().clone()
    for row in range(len(logits)) if rows is None else rows:
        keep = [token for token in mw.allowed_tokens(bitmask, row) if token < logits.shape[1]]
        result[row] = -torch.inf
        result[row, keep] = logits[row, keep].cpu()
    return result


def random_logits(*shape, dtype=torch.float32, device="cpu"):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(device, dtype)


def random_bitmask(rows, words):
    """With runs that allow everything and runs that allow nothing."""
    rng = np.random.default_rng(words)
    mixed = rng.integers(-(2**31), 2**31, (rows, words), dtype=np.int32)
    kinds = rng.integers(0, 3, (rows, words // 12 + 1)).repeat(12, axis=1)[:, :words]
    return np.choose(kinds, [mixed, np.int32(0), np.int32(-1)])


@pytest.mark.parametrize("dtype", DTYPES)
def test_real_masks(backend, dtype, compiler, tokenizer):
    apply, device = backend
    matchers = matchers_along(compiler, tokenizer)[::4]
    bitmask = mw.allocate_bitmask(len(matchers), compiler.vocabulary.size)
    mw.fill_bitmasks(matchers, bitmask)
    logits = random_logits(len(matchers), compiler.vocabulary.size, dtype=dtype, device=device)
    expected = masked(logits, bitmask)
    apply(logits, bitmask, None)
    assert torch.equal(logits.cpu(), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("rows", [None, [3, 0], [], torch.tensor([2])])
@pytest.mark.parametrize(
    ("width", "words"),
    [(1, 1), (31, 1), (32, 1), (33, 1), (33, 2), (50, 9), (4099, 129), (9000, 70)],
)
def test_odd_shapes_and_strides(backend, dtype, rows, width, words):
    apply, device = backend
    whole = random_logits(4, 2, width + 3, dtype=dtype, device=device)
    bitmask = random_bitmask(10, words + 1)[::2, 1:]
    expected = whole.cpu().clone()
    expected[:, 1, 1:-2] = masked(whole[:, 1, 1:-2], bitmask, rows)
    apply(whole[:, 1, 1:-2], torch.from_numpy(bitmask), rows)
    assert torch.equal(whole.cpu(), expected)


def test_one_dimension_and_values_that_are_not_finite(backend):
    apply, device = backend
    logits = torch.tensor([torch.nan, torch.nan, torch.inf, torch.inf], device=device)
    apply(logits, np.array([0b0101], np.int32), None)
    assert str(logits.tolist()) == "[nan, -inf, inf, -inf]"


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_numpy_with_work_enough_for_the_pool(dtype):
    logits, bitmask = random_logits(32, 50_257).numpy().astype(dtype), random_bitmask(32, 1571)
    expected = masked(torch.from_numpy(logits), bitmask)
    mw.apply_bitmask(logits, bitmask)
    assert (logits == expected.numpy()).all()


def test_logits_that_require_gradients():
    logits = torch.ones(2, requires_grad=True) * 2
    mw.apply_bitmask(logits, np.array([1], np.int32))
    assert logits.tolist() == [2, -np.inf]


@pytest.mark.parametrize(
    ("logits", "bitmask", "rows", "error", "message"),
    [
        (torch.zeros(2, 40, dtype=torch.int32), (2, 2), None, TypeError, "logits must be float"),
        (torch.zeros(2, 1, 40), (2, 2), None, ValueError, "dimensions"),
        (torch.zeros(40, 2).T, (2, 2), None, ValueError, "contiguous"),
        (torch.zeros(3, 40), (2, 2), None, ValueError, "row 2 is outside the 2 rows"),
        (torch.zeros(2, 40), (3, 2), [0, 2], ValueError, "row 2 is outside the 2 rows"),
        (torch.zeros(2, 40), (2, 2), [-1], ValueError, "-1"),
        (torch.zeros(2, 40), (2, 2), [0.5], TypeError, "integer"),
        (torch.zeros(2, 40), (2, 2), torch.tensor([False, True]), TypeError, "rows must be int"),
    ],
)
def test_misuse_changes_nothing(backend, logits, bitmask, rows, error, message):
    apply, device = backend
    logits = logits.to(device)
    with pytest.raises(error, match=message):
        apply(logits, np.zeros(bitmask, np.int32), rows)
    assert not logits.any()


def test_rows_that_share_memory(backend):
    apply, device = backend
    with pytest.raises(ValueError, match="one after another"):
        apply(torch.zeros(40, device=device).expand(2, 40), np.zeros((2, 2), np.int32), None)


def test_a_device_bitmask_outlives_inference_mode():
    with torch.inference_mode():
        bitmask = DeviceBitmask(1, 40, "meta")
    bitmask.fill([None])
    assert not bitmask.tensor.is_inference()


def test_the_kernel_compiles_to_16_byte_accesses():
    pytest.importorskip("triton")
    environment = {**os.environ, "TRITON_INTERPRET": "0"}
    script = ROOT / "tests/python/compile_kernel.py"
    subprocess.run([sys.executable, script], env=environment, check=True)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_device_bitmask_keeps_up_with_its_steps(device, compiler, tokenizer):
    matchers, size = matchers_along(compiler, tokenizer), compiler.vocabulary.size
    bitmask, host = DeviceBitmask(4, size, device), mw.allocate_bitmask(2, size)
    steps, expected = random_logits(10, 2, size, device=device), []
    for step, logits in enumerate(steps):
        mw.fill_bitmasks(matchers[step : step + 2], host)
        expected.append(masked(logits, host))
    for step, logits in enumerate(steps):
        bitmask.fill(matchers[step : step + 2])
        bitmask.apply(logits)
    assert torch.equal(steps.cpu(), torch.stack(expected))


@needs_gpu
def test_apply_in_a_cuda_graph(compiler, tokenizer):
    size = compiler.vocabulary.size
    bitmask, logits = DeviceBitmask(1, size, "cuda"), torch.zeros(1, size, device="cuda")
    bitmask.apply(logits)  # Compiles the kernel.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        mw.apply_bitmask(logits, bitmask.tensor)
    for matcher in matchers_along(compiler, tokenizer):
        logits.zero_()
        bitmask.fill([matcher])
        with bitmask.reading():
            graph.replay()
        assert torch.equal(logits.cpu(), masked(torch.zeros(1, size), bitmask.host))
