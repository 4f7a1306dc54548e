"""Writes .pt and .npy files as PyTorch and NumPy do, without either. The tests use it too."""
import math
import struct
import zipfile
from pathlib import Path
from typing import Optional, Sequence

REBUILD = b"ctorch._utils\n_rebuild_tensor_v2\n"
STORAGES = {"float32": "Float", "float64": "Double", "float16": "Half", "bfloat16": "BFloat16", "int64": "Long"}
DESCRIPTIONS = {"float32": "<f4", "float64": "<f8", "float16": "<f2", "int64": "<i8"}


def encode(values: Sequence[float], dtype: str) -> bytes:
    if dtype == "bfloat16":
        return memoryview(encode(values, "float32")).cast("H")[1::2].tobytes()
    return struct.pack(f"<{len(values)}{dict(float32='f', float64='d', float16='e', int64='q')[dtype]}", *values)


def dense_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1:]) for axis in range(len(shape))]


def _text(text: str) -> bytes:
    return b"X" + struct.pack("<I", len(text)) + text.encode()


def _number(number: int) -> bytes:
    return b"\x8a\x08" + struct.pack("<q", number)


def pickled(dtype: str, shape: Sequence[int], strides: Optional[Sequence[int]] = None, offset: int = 0,
            rebuild: bytes = REBUILD, more: bytes = b"") -> bytes:
    """`more` holds the arguments after the sixth."""
    storage = _text("storage") + f"ctorch\n{STORAGES[dtype]}Storage\n".encode() + _text("0") + _text("cpu") + b"K\0"
    axes = b"".join(b"(" + b"".join(map(_number, numbers)) + b"t"
                    for numbers in (shape, dense_strides(shape) if strides is None else strides))
    hooks = b"ccollections\nOrderedDict\n)R"
    return b"\x80\x02" + rebuild + b"((" + storage + b"tQ" + _number(offset) + axes + b"\x89" + hooks + more + b"tR."


def write_pt(path: Path, pickle: bytes, data: bytes, order: str = "little", method: int = zipfile.ZIP_STORED) -> None:
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("archive/data.pkl", pickle)
        archive.writestr("archive/byteorder", order)
        entry = zipfile.ZipInfo("archive/data/0")
        padding = -(archive.start_dir + 34 + len(entry.filename)) % 64
        entry.extra = b"FB" + struct.pack("<H", padding) + bytes(padding)
        archive.writestr(entry, data, method)


def npy_header(description: str, shape: Sequence[int], fortran: bool = False, version: int = 1) -> bytes:
    text = f"{{'descr': '{description}', 'fortran_order': {fortran}, 'shape': {tuple(shape)}, }}"
    start = 10 if version == 1 else 12
    text += " " * (-(start + len(text) + 1) % 64) + "\n"
    return b"\x93NUMPY" + bytes([version, 0]) + len(text).to_bytes(start - 8, "little") + text.encode()
