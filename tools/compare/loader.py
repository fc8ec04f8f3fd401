"""The Swin training recipe on 500x375 JPEGs, beside PyTorch's DataLoader with timm's transform."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path

from timing import OURS, Figures, alternate, json_lines, output_of, print_relative

PHOTOGRAPHS = ["astronaut.png", "chelsea.png", "coffee.png", "hubble_deep_field.jpg", "ihc.png", "motorcycle_left.png"]
BATCH = 32
BATCHES = 24


def write_images(folder: Path) -> None:
    """Parts of the photographs that scikit-image ships, at ImageNet's commonest size."""
    # Imported here, since the other comparisons also run where there is no Pillow.
    from PIL import Image, ImageOps

    count = BATCH * BATCHES // len(PHOTOGRAPHS)
    for name in PHOTOGRAPHS:
        photograph = Image.open(str(files("skimage") / "data" / name)).convert("RGB")
        (folder / name).mkdir()
        for index in range(count):
            part = ImageOps.fit(photograph, (500, 375), bleed=0.1 * index / count)
            part.save(folder / name / f"{index}.jpg", quality=90)


def measure(command: Sequence[str | Path]) -> Figures:
    return {"ms": 1000 * json_lines(output_of(command))[0]["seconds_per_batch"]}


def compare(arguments: argparse.Namespace) -> None:
    ours = [arguments.build / "bin/oneflow", "bench", "loader", "--json", f"--batches={BATCHES}"]
    theirs = [sys.executable, str(Path(__file__).with_name("pytorch_loader.py"))]
    with tempfile.TemporaryDirectory() as folder:
        write_images(Path(folder))
        for workers in (1, 4, 8):
            flags = [folder, f"--batch={BATCH}", f"--workers={workers}"]
            print(f"Swin recipe, batch {BATCH}, {workers} workers, {arguments.rounds} rounds", flush=True)
            contenders = {OURS: partial(measure, [*ours, *flags]), "PyTorch": partial(measure, [*theirs, *flags])}
            print_relative(alternate(contenders, arguments.rounds), "ms", "ms")
