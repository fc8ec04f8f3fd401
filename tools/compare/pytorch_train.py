"""`oneflow train` in PyTorch, in channels-last with fused SGD. Prints a JSON object for each epoch."""

import argparse
import gzip
import json
import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torchvision
from torchvision import transforms

NORMALIZE = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])

Batch = tuple[torch.Tensor, torch.Tensor]
Epoch = Callable[[], Iterable[Batch]]


def read_idx_pair(folder: Path, prefix: str) -> Batch:
    def read(name: str) -> torch.Tensor:
        content = gzip.decompress((folder / f"{prefix}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(content), dtype=torch.uint8)

    return read("images-idx3")[16:].view(-1, 28, 28), read("labels-idx1")[8:].long()


def idx_batches(pair: Batch, batch: int, training: bool) -> Iterator[Batch]:
    """Whole batches are normalised at once, which is far faster than a DataLoader."""
    images, labels = pair
    order = torch.randperm(len(labels))[: len(labels) // batch * batch] if training else torch.arange(len(labels))
    for chosen in order.split(batch):
        yield NORMALIZE((images[chosen, None] / 255).expand(-1, 3, -1, -1)), labels[chosen]


def preprocess(size: int) -> Any:
    steps = [transforms.Resize(size * 8 // 7), transforms.CenterCrop(size), transforms.ToTensor(), NORMALIZE]
    return transforms.Compose(steps)


def open_data(folder: Path, batch: int, size: int | None) -> tuple[Epoch, Epoch, int]:
    """The training and validation batches, and how many of the first there are."""
    if size is None:
        train, test = read_idx_pair(folder, "train"), read_idx_pair(folder, "t10k")
        return (
            partial(idx_batches, train, batch, True),
            partial(idx_batches, test, batch, False),
            len(train[1]) // batch,
        )
    crop = transforms.RandomResizedCrop(size, scale=(0.35, 1))
    augment = transforms.Compose([crop, transforms.RandomHorizontalFlip(), transforms.ToTensor(), NORMALIZE])
    loader = partial(torch.utils.data.DataLoader, batch_size=batch, num_workers=2, persistent_workers=True)
    training = loader(torchvision.datasets.ImageFolder(folder / "train", augment), shuffle=True, drop_last=True)
    validation = loader(torchvision.datasets.ImageFolder(folder / "val", preprocess(size)))
    return lambda: training, lambda: validation, len(training)


def make_model(weights: str | None) -> Any:
    model = torchvision.models.resnet18()
    if weights:
        from safetensors.torch import load_file

        model.load_state_dict(load_file(weights))
    model.fc = torch.nn.Linear(512, 10)
    return model.to(memory_format=torch.channels_last)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="of ten classes")
    parser.add_argument("--weights")
    parser.add_argument("--size", type=int, help="for image folders, and not for IDX files")
    parser.add_argument("--dtype", required=True)
    parser.add_argument("--lr", type=float, required=True)
    for name in ("--epochs", "--batch", "--seed"):
        parser.add_argument(name, type=int, required=True)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    training, validation, batches = open_data(arguments.data, arguments.batch, arguments.size)
    model = make_model(arguments.weights)
    optimizer = torch.optim.SGD(model.parameters(), lr=arguments.lr, momentum=0.9, weight_decay=5e-4, fused=True)
    steps = arguments.epochs * batches
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.05 * steps), 1) * (1 + math.cos(math.pi * step / steps)) / 2
    )

    def logits_of(images: torch.Tensor) -> torch.Tensor:
        return model(images.contiguous(memory_format=torch.channels_last))

    for _ in range(arguments.epochs):
        start = time.perf_counter()
        model.train()
        for images, labels in training():
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, arguments.dtype == "bfloat16"):
                loss = torch.nn.functional.cross_entropy(logits_of(images), labels)
            loss.backward()
            optimizer.step()
            schedule.step()
        model.eval()
        with torch.no_grad():
            right = torch.cat([logits_of(images).argmax(1) == labels for images, labels in validation()])
        print(json.dumps({"val_accuracy": right.double().mean().item(), "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
