"""`oneflow bench loader` in PyTorch. Its workers stay alive, so starting them is not timed."""

import argparse
import json
import time

import torch
import torchvision
from timm.data import create_transform


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--workers", type=int, required=True)
    arguments = parser.parse_args()
    recipe = create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        re_prob=0.25,
        re_mode="pixel",
        interpolation="bicubic",
    )
    images = torchvision.datasets.ImageFolder(arguments.folder, recipe)
    loader = torch.utils.data.DataLoader(
        images, arguments.batch, shuffle=True, num_workers=arguments.workers, persistent_workers=True
    )
    for _ in range(2):
        start = time.perf_counter()
        batches = sum(1 for _ in loader)
    print(json.dumps({"workers": arguments.workers, "seconds_per_batch": (time.perf_counter() - start) / batches}))


if __name__ == "__main__":
    main()
