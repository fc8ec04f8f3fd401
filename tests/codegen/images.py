"""Small images in every form that the decoder takes, and the pixels that Pillow and torchvision make of them."""

import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors.torch import save_file
from torchvision.models import ResNet50_Weights
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as transforms

INTERPOLATIONS = ("nearest", "bilinear", "bicubic")
ORIENTATION_TAG = 0x0112
ADAM7 = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1))


def noise(*shape: int) -> NDArray[np.uint8]:
    """Every level and sharp edges everywhere, so that a misplaced tap or a missed clamp shows."""
    return np.random.RandomState(sum(shape)).randint(0, 256, shape).astype(np.uint8)


def scene(height: int, width: int, channels: int = 3) -> NDArray[np.uint8]:
    """Ramps in a different direction for each channel, and a bright block in one corner."""
    y, x = np.mgrid[:height, :width]
    ramps = [x * 255 // width, y * 255 // height, (x + 2 * y) * 5 % 256, (3 * x + y) * 3 % 256]
    pixels = np.stack(ramps[:channels], axis=-1).astype(np.uint8)
    pixels[: height // 3, : width // 4] = 250
    return pixels


def as_tensor(image: Image.Image) -> torch.Tensor:
    return torch.from_numpy(np.array(image.convert("RGB"))).permute(2, 0, 1).contiguous()


def write_png(path: Path, samples: NDArray[np.generic], colour_type: int, interlaced: bool = False) -> None:
    """For the forms that Pillow reads but does not write."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    passes = [samples[y::down, x::across] for y, x, down, across in ADAM7] if interlaced else [samples]
    rows = b"".join(b"\0" + row.tobytes() for part in passes for row in part)
    height, width = samples.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, 8 * samples.itemsize, colour_type, 0, 0, interlaced)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def write_formats(folder: Path) -> dict[str, torch.Tensor]:
    rgb = Image.fromarray(scene(19, 27))
    rgba = Image.fromarray(scene(19, 27, 4))
    cmyk = Image.frombytes("CMYK", rgba.size, rgba.tobytes())
    rgb.save(folder / "baseline.jpg")
    rgb.save(folder / "full_chroma.jpg", subsampling=0, quality=95)
    rgb.save(folder / "progressive.jpg", progressive=True)
    rgb.convert("L").save(folder / "grey.jpg")
    cmyk.save(folder / "cmyk.jpg")
    # The same samples, which the last byte of the Adobe marker now declares to be YCCK.
    ycck = bytearray((folder / "cmyk.jpg").read_bytes())
    ycck[ycck.index(b"Adobe") + 11] = 2
    (folder / "ycck.jpg").write_bytes(ycck)

    rgb.save(folder / "rgb.png")
    rgb.save(folder / "png_named.JPEG", format="PNG")
    rgba.save(folder / "alpha.png")
    rgba.convert("LA").save(folder / "grey_alpha.png")
    rgb.convert("L").save(folder / "grey.png")
    rgb.convert("1").save(folder / "one_bit.png")
    rgb.quantize(13).save(folder / "palette.png", bits=4)
    rgb.quantize(40).save(folder / "palette_alpha.png", transparency=3)
    write_png(folder / "interlaced.png", scene(19, 27), colour_type=2, interlaced=True)
    deep = noise(7, 9, 4, 2).view(">u2")[..., 0]
    write_png(folder / "rgb16.png", deep[..., :3], colour_type=2)
    write_png(folder / "alpha16.png", deep, colour_type=6)
    expected = {path.name: as_tensor(Image.open(path)) for path in sorted(folder.iterdir())}

    # Pillow's convert() clips 16-bit grey to white, so take the high byte, as it does for 16-bit colour.
    write_png(folder / "grey16.png", deep[..., 0], colour_type=0)
    high_bytes = (np.array(Image.open(folder / "grey16.png")) >> 8).astype(np.uint8)
    expected["grey16.png"] = as_tensor(Image.fromarray(high_bytes))
    return expected


def write_orientations(folder: Path) -> dict[str, torch.Tensor]:
    expected = {}
    for orientation, suffix in [*((number, "jpg") for number in range(1, 10)), (6, "png")]:
        exif = Image.Exif()
        exif.endian = "<" if orientation % 2 else ">"
        exif[ORIENTATION_TAG] = orientation
        path = folder / f"exif{orientation}.{suffix}"
        Image.fromarray(scene(70, 5)).save(path, exif=exif)
        expected[path.name] = as_tensor(ImageOps.exif_transpose(Image.open(path)))
    expected["exif6.jpg ignored"] = as_tensor(Image.open(folder / "exif6.jpg"))
    return expected


def transformed() -> dict[str, torch.Tensor]:
    """Sources under their own names, and results under "function source arguments..."."""
    stripes = np.zeros((40, 60, 3), np.uint8)
    stripes[:, ::2] = 255
    arrays = {"wide": noise(37, 53, 3), "tall": noise(50, 21, 3), "sliver": noise(330, 3, 3), "stripes": stripes}
    sources = {name: Image.fromarray(pixels) for name, pixels in arrays.items()}
    table = {name: as_tensor(image) for name, image in sources.items()}

    sizes = [("wide", 16, 23), ("wide", 37, 9), ("wide", 5, 53), ("wide", 1, 1), ("tall", 55, 24), ("tall", 10, 35)]
    for name in INTERPOLATIONS:
        mode = InterpolationMode(name)
        for source, height, width in [*sizes, ("sliver", 20, 7), ("stripes", 6, 9)]:
            resized = transforms.resize(sources[source], [height, width], mode)
            table[f"resize {source} {height} {width} {name}"] = as_tensor(resized)
        for source in ("wide", "tall"):
            resized = transforms.resize(sources[source], [11], mode)
            table[f"resize_shorter_side {source} 11 {name}"] = as_tensor(resized)
        for source, size, crop in [("wide", 16, 13), ("tall", 32, 9), ("wide", 8, 11), ("sliver", 64, 10)]:
            cropped = transforms.center_crop(transforms.resize(sources[source], [size], mode), [crop])
            table[f"preprocess {source} {size} {crop} {name}"] = transforms.normalize(
                transforms.to_tensor(cropped), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
            )
    # Margins of 0.5 and 1.5 past an even number round apart; then odd and even padding, on one axis and on both.
    for height, width in [(9, 8), (11, 10), (10, 9), (4, 24), (53, 4), (52, 22)]:
        table[f"center_crop tall {height} {width}"] = as_tensor(
            transforms.center_crop(sources["tall"], [height, width])
        )
    return table


def default_recipe(image: Image.Image) -> torch.Tensor:
    """Every ninth pixel of torchvision's own preset, to keep the file small."""
    return ResNet50_Weights.IMAGENET1K_V1.transforms()(image)[:, ::9, ::9].contiguous()


def generate(data_dir: Path) -> None:
    folder = data_dir / "images"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    decoded = write_formats(folder)
    upright = write_orientations(folder)
    save_file(decoded, folder / "decoded.safetensors")
    save_file(upright, folder / "upright.safetensors")
    table = transformed()
    table["default_recipe rgb.png"] = default_recipe(Image.open(folder / "rgb.png"))
    save_file(table, folder / "transformed.safetensors")
