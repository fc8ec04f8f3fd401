"""Tensors of every dtype go from PyTorch to oneflow-mini and back through DLPack, in the same memory."""

import ctypes
from pathlib import Path

import torch
from torch.utils.dlpack import from_dlpack, to_dlpack

NAME, USED = b"dltensor", b"used_dltensor"
DTYPES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64")


def check_dlpack(build: Path) -> tuple[str, float, float]:
    pointer, text, capsule = ctypes.c_void_p, ctypes.c_char_p, ctypes.py_object
    opened = ctypes.PYFUNCTYPE(pointer, capsule, text)(("PyCapsule_GetPointer", ctypes.pythonapi))
    rename = ctypes.PYFUNCTYPE(ctypes.c_int, capsule, text)(("PyCapsule_SetName", ctypes.pythonapi))
    wrapped = ctypes.PYFUNCTYPE(capsule, pointer, text, pointer)(("PyCapsule_New", ctypes.pythonapi))
    ours = ctypes.PYFUNCTYPE(pointer, pointer)(("zero_and_transpose", ctypes.CDLL(build / "lib/libdlpack_probe.so")))
    wrong = 0
    for name in DTYPES:
        x = torch.arange(1, 25).reshape(4, 6).to(getattr(torch, name))[1:, 1::2]
        expected = x.clone()
        expected[0] = 0
        given = to_dlpack(x)
        back = from_dlpack(wrapped(ours(opened(given, NAME)), NAME, None))
        rename(given, USED)
        is_shared = back.data_ptr() == x.data_ptr() and back.dtype == x.dtype
        wrong += not (is_shared and torch.equal(x, expected) and torch.equal(back, expected.t()))
    return "dtypes that do not pass through DLPack in place", wrong, 0
