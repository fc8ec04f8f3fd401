"""Writes tests/data/checkpoints/oneflow with OneFlow 0.9.0. It needs Python 3.10, so `codegen` does not run it."""

import pickle
import shutil
from pathlib import Path

import oneflow as flow

DTYPES = ("bool", "uint8", "int8", "int32", "int64", "float16", "float32", "float64")


def main() -> None:
    folder = Path(__file__).resolve().parent.parent / "data/checkpoints/oneflow"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    numbers = flow.arange(6).reshape(2, 3)
    state = {
        "dtypes": {name: numbers.to(getattr(flow, name)) for name in DTYPES},
        "weight": flow.nn.Parameter(numbers.float().t()),
        "scalar": flow.tensor(7),
        "epoch": 3,
    }
    flow.save(state, folder / "pickle_folder")
    # This release pickles tensors as the later single file does, which adds only this wrapper.
    (folder / "single_file").write_bytes(pickle.dumps({"protocol_version": 1, "__oneflow__": None, "data": state}))


if __name__ == "__main__":
    main()
