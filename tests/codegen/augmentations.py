"""What torchvision and timm make of Pillow images in training."""

from pathlib import Path
from unittest import mock

from images import as_tensor, noise, scene
from PIL import Image
from safetensors.torch import save_file
from timm.data import auto_augment
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as transforms

FILL = (124, 116, 104)
ADJUSTMENTS = {
    "hflip": (lambda image, _: transforms.hflip(image), [0]),
    "brightness": (transforms.adjust_brightness, [0.3, 1.7]),
    "contrast": (transforms.adjust_contrast, [0.3, 1.7]),
    "saturation": (transforms.adjust_saturation, [0, 1.7]),
    "sharpness": (transforms.adjust_sharpness, [0, 1.7]),
    "hue": (transforms.adjust_hue, [-0.1, 0.37]),
    "autocontrast": (lambda image, _: transforms.autocontrast(image), [0]),
    "equalize": (lambda image, _: transforms.equalize(image), [0]),
    "invert": (lambda image, _: transforms.invert(image), [0]),
    "posterize": (transforms.posterize, [3]),
    "solarize": (transforms.solarize, [100]),
    "solarize_add": (auto_augment.solarize_add, [99]),
    "rotate": (lambda image, angle: transforms.rotate(image, angle, InterpolationMode.BILINEAR, fill=FILL), [-27, 90]),
    "rotate_nearest": (lambda image, angle: transforms.rotate(image, angle, fill=FILL), [13]),
}


def rand_augment_outcomes(image):
    """Each of timm's 15 ops at magnitude 9, in each direction that it has."""
    settings = {"img_mean": FILL, "interpolation": Image.Resampling.BICUBIC}
    for op in auto_augment.rand_augment_transform("rand-m9-p1-inc1", settings).ops:
        results = []
        for draw in (0.0, 1.0):
            with mock.patch("random.random", return_value=draw):
                results.append(as_tensor(op(image)))
        for direction, result in enumerate(results[: 1 if results[0].equal(results[1]) else 2]):
            yield f"{op.name} {direction}", result


def generate(data_dir: Path) -> None:
    # The dim one leaves autocontrast something to stretch.
    sources = {"noise": noise(21, 26, 3), "dim": scene(24, 19) // 2 + noise(24, 19, 3) // 4 + 5}
    table = {}
    for source, pixels in sources.items():
        image = Image.fromarray(pixels)
        table[source] = as_tensor(image)
        for name, (adjust, amounts) in ADJUSTMENTS.items():
            table |= {f"{name} {source} {amount}": as_tensor(adjust(image, amount)) for amount in amounts}
    outcomes = rand_augment_outcomes(Image.fromarray(sources["dim"]))
    table |= {f"rand_augment.{name}": result for name, result in outcomes}
    save_file(table, data_dir / "images/adjusted.safetensors")
    for name, options in {"420": {}, "422": {"subsampling": 1}, "progressive": {"progressive": True}}.items():
        Image.fromarray(noise(75, 101, 3)).save(data_dir / f"images/noise_{name}.jpg", **options)
