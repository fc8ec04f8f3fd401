"""Regenerates everything under tests/data. The CMake target `codegen` runs it."""

from pathlib import Path

import augmentations
import checkpoints
import images
import models
import networks
import ops
import optimizers
import torch


def main() -> None:
    torch.set_num_threads(1)  # The order of a sum must not depend on the machine's cores.
    data_dir = Path(__file__).resolve().parent.parent / "data"
    for module in (ops, images, augmentations, checkpoints, optimizers, models, networks):
        print(f"Generating {module.__name__} with PyTorch {torch.__version__}", flush=True)
        module.generate(data_dir)


if __name__ == "__main__":
    main()
