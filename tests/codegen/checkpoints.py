"""Small checkpoints as the safetensors package and torch.save write them."""

from pathlib import Path

import torch
from safetensors.torch import save_file

DTYPES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64")


def sample(name: str) -> torch.Tensor:
    """Values that every dtype of the kind holds exactly."""
    dtype = getattr(torch, name)
    if dtype.is_floating_point:
        return torch.tensor([[0, -1.5, 2.25], [96, float("inf"), -0.125]], dtype=dtype)
    if name == "bool":
        return torch.tensor([[True, False, False], [True, True, False]])
    return torch.tensor([[0, 1, 2], [100, torch.iinfo(dtype).min, torch.iinfo(dtype).max]], dtype=dtype)


def generate(data_dir: Path) -> None:
    folder = data_dir / "checkpoints"
    folder.mkdir(parents=True, exist_ok=True)
    save_file({name: sample(name) for name in DTYPES}, folder / "dtypes.safetensors", metadata={"format": "pt"})
    shapes = {"scalar": torch.tensor(7), "none": torch.zeros(0), "no_rows": torch.zeros(0, 3), "größe": torch.ones(2)}
    save_file(shapes, folder / "shapes.safetensors", metadata={})
    save_file({}, folder / "nothing.safetensors")
    save_file({"scale": torch.ones(2).to(torch.float8_e4m3fn)}, folder / "float8.safetensors")

    # With no tensors, since the older format names their storages by address, which changes from run to run.
    torch.save({"epoch": 3}, folder / "torch_zip.pth")
    torch.save({"epoch": 3}, folder / "torch_pickle.pth", _use_new_zipfile_serialization=False)
