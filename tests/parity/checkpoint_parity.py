"""Checks that PyTorch and oneflow-mini read each other's checkpoints. Each result is (what, error, limit)."""

import subprocess
import zipfile
from collections.abc import Iterator
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file

DATA = Path(__file__).resolve().parent.parent / "data/checkpoints"
DTYPES = ("uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64")
PUBLISHED = ("timm/resnet50.a1_in1k", "microsoft/resnet-50", "openai-community/gpt2")

Tensors = dict[str, torch.Tensor]
Results = Iterator[tuple[str, float, float]]


def unequal(actual: Tensors, expected: Tensors) -> int:
    """The number of names that are in only one, or whose tensors differ in dtype, shape or any bit."""

    def bits(tensor: torch.Tensor) -> tuple[object, ...]:
        return tensor.dtype, tensor.shape, tensor.contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()

    shared = actual.keys() & expected.keys()
    return len(actual.keys() ^ expected.keys()) + sum(bits(actual[name]) != bits(expected[name]) for name in shared)


def convert(build: Path, source: Path, target: Path) -> Path:
    subprocess.run([build / "bin/oneflow", "ckpt", "convert", source, target], check=True, stdout=subprocess.DEVNULL)
    return target


def both_ways(build: Path, work: Path, what: str, source: Path) -> Results:
    expected = load_file(source)
    ours = convert(build, source, work / "ours.pth")
    with zipfile.ZipFile(ours) as archive:
        assert archive.testzip() is None
    wrong = sum(unequal(torch.load(ours, weights_only=True, mmap=mmap), expected) for mmap in (False, True))
    yield f"{what}, safetensors to .pth: unequal tensors", wrong, 0
    torch.save(expected, work / "theirs.pth")
    ours = convert(build, work / "theirs.pth", work / "ours.safetensors")
    yield f"{what}, .pth to safetensors: unequal tensors", unequal(load_file(ours), expected), 0


def check_dtypes(build: Path, work: Path) -> Results:
    # Every 16-bit pattern, and random wider ones, so NaNs with payloads and subnormals too.
    patterns = torch.cat([torch.arange(2**16).to(torch.int16), torch.randint(2**16, (2**16,)).to(torch.int16)])
    tensors = {name: patterns.clone().view(getattr(torch, name)) for name in DTYPES} | {"bool": patterns > 0}
    save_file(tensors, work / "dtypes.safetensors")
    yield from both_ways(build, work, "every dtype", work / "dtypes.safetensors")


def check_resuming(build: Path, work: Path) -> Results:
    subprocess.run([build / "tests/checkpoint_probe", DATA / "training.pth", work / "resumed.pth"], check=True)
    state = torch.load(work / "resumed.pth", weights_only=True)
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4), torch.nn.Linear(4, 2)).double()
    optimizer = torch.optim.SGD(model.parameters())
    lr = torch.optim.lr_scheduler
    scheduler = lr.SequentialLR(optimizer, [lr.LinearLR(optimizer), lr.CosineAnnealingLR(optimizer, 1)], [1])
    for name, part in {"model": model, "optimizer": optimizer, "scheduler": scheduler}.items():
        part.load_state_dict(state[name])
    for _ in range(2):
        optimizer.zero_grad()
        model(state["inputs"]).square().sum().backward()
        optimizer.step()
        scheduler.step()
    expected = load_file(DATA / "trained.safetensors")
    error = max((value - expected[name]).abs().max().item() for name, value in model.state_dict().items())
    yield "a float64 run that goes from PyTorch to here and back, largest difference", error, 1e-12


def check_checkpoints(build: Path, work: Path) -> Results:
    yield from check_dtypes(build, work)
    yield from check_resuming(build, work)
    for model in PUBLISHED:
        yield from both_ways(build, work, model, Path(hf_hub_download(model, "model.safetensors")))
