"""Builds Ascend kernel dumps, GE graphs and overflow records from their descriptions; no device is needed."""
import json
import math
import random
import struct
import unittest
from collections import namedtuple
from pathlib import Path

from support import ROOT

SAMPLES = ROOT.parent / "shared" / "corpus" / "kernel"
needs_samples = unittest.skipUnless(SAMPLES.is_dir(), "the real kernel samples are not in ../shared")
START = 1733905446000000

Tensor = namedtuple("Tensor", "values shape dtype format", defaults=("float32", "ND"))
Kernel = namedtuple("Kernel", "type name inputs outputs")


def noise(seed, shape=(8, 16)):
    generator = random.Random(seed)
    return Tensor([as_float32(generator.gauss(0, 1)) for _ in range(math.prod(shape))], shape)


def as_float32(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def apply(function, *tensors):
    return tensors[0]._replace(values=[as_float32(function(*numbers)) for numbers in zip(*(t.values for t in tensors))])


def flat(name):
    return name.replace("/", "_").replace(".", "_")


def chain(names, wrong=None, factor=1.5):
    """Kernels that each feed the next. The type is the start of the leaf's name."""
    kernels, value = [], noise("input")
    for index, name in enumerate(names):
        weight, scale = noise(index), factor if name == wrong or index == wrong else 1
        result = apply(lambda x, w, scale=scale: (0.8 * x + 0.5 * w) * scale, value, weight)
        kernels.append(Kernel(name.rsplit("/", 1)[-1].split("-")[0], name, [value, weight], [result]))
        value = result
    return kernels


def slots(kernel):
    return [
        (io, index, tensor)
        for io, tensors in (("input", kernel.inputs), ("output", kernel.outputs))
        for index, tensor in enumerate(tensors)
    ]


def statistics(tensor):
    """Max, Min, Avg, L2 norm, and the counts of NaN, -Inf and Inf, which the first four leave out."""
    finite = [number for number in tensor.values if math.isfinite(number)]
    figures = max(finite), min(finite), sum(finite) / len(finite), math.sqrt(sum(x * x for x in finite))
    counts = sum(map(math.isnan, tensor.values)), tensor.values.count(-math.inf), tensor.values.count(math.inf)
    return [f"{figure:g}" for figure in figures] + [str(count) for count in counts]


def stem(kernel, task):
    return f"{kernel.type}.{flat(kernel.name)}.{task}.7.{START + 100 * task}"


def acl_dtype(tensor):
    return "DT_" + {"float32": "FLOAT", "bfloat16": "BF16"}.get(tensor.dtype, tensor.dtype.upper())


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def write_mindspore(folder, kernels):
    """Task ids are 0, each row has its own time, and ends in a spare comma."""
    lines = [
        "Op Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape,Max Value,Min Value,"
        "Avg Value,L2Norm Value,NaN Count,Negative Inf Count,Positive Inf Count"
    ]
    for kernel in kernels:
        for io, index, tensor in slots(kernel):
            lines.append(
                f"{kernel.type},{flat(kernel.name)},0,0,{START + len(lines)},{io},{index},"
                f"{4 * len(tensor.values)},{tensor.dtype},\"({','.join(map(str, tensor.shape))})\","
                f"{','.join(statistics(tensor))},"
            )
    write_lines(folder / "statistic.csv", lines)
    return folder


def acl_cells(tensor):
    return f"{4 * len(tensor.values)},{acl_dtype(tensor)},{tensor.format},{'x'.join(map(str, tensor.shape)) or '-'}"


def write_adump(folder, kernels):
    write_lines(
        folder / "statistic.csv",
        [
            "Op Type,Op Name,Task ID,Stream ID,Timestamp,Input/Output,Slot,Data Size,Data Type,Format,Shape,Max Value,"
            "Min Value,Avg Value,L2Norm Value,NaN Count,Negative Inf Count,Positive Inf Count",
            *(
                f"{stem(kernel, task).replace('.', ',')},{io.title()},{index},{acl_cells(tensor)},"
                f"{','.join(statistics(tensor))}"
                for task, kernel in enumerate(kernels)
                for io, index, tensor in slots(kernel)
            ),
        ],
    )
    return folder


def write_acl(folder, kernels):
    for task, kernel in enumerate(kernels):
        write_lines(
            folder / f"{stem(kernel, task)}.csv",
            [
                "Input/Output,Index,Data Size,Data Type,Format,Shape,Count,Max Value,Min Value,Avg Value,l2norm,"
                "Nan Count,Negative Inf Count,Positive Inf Count",
                *(
                    f"{io.title()},{index},{acl_cells(tensor)},{len(tensor.values)},{','.join(statistics(tensor))}"
                    for io, index, tensor in slots(kernel)
                ),
            ],
        )
    return folder


def packed(tensor):
    return struct.pack(
        f"<{len(tensor.values)}{dict(float32='f', float16='e', int32='i')[tensor.dtype]}", *tensor.values
    )


def npy(tensor):
    description = dict(float32="<f4", float16="<f2", int32="<i4")[tensor.dtype]
    header = f"{{'descr': '{description}', 'fortran_order': False, 'shape': {tuple(tensor.shape)}, }}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + packed(tensor)


def write_npy(folder, kernels, ending=lambda tensor: f".{tensor.format}.{acl_dtype(tensor)[3:]}"):
    folder.mkdir(parents=True, exist_ok=True)
    for task, kernel in enumerate(kernels):
        for io, index, tensor in slots(kernel):
            (folder / f"{stem(kernel, task)}.{io}.{index}{ending(tensor)}.npy").write_bytes(npy(tensor))
    return folder


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number, value):
    """As proto3 writes it: a number that is 0 is left out."""
    if isinstance(value, bytes):
        return varint(number << 3 | 2) + varint(len(value)) + value
    return varint(number << 3) + varint(value) if value else b""


def raw(kernel):
    def describe(tensor, size_field):
        return (
            field(1, dict(float32=1, float16=2, int32=7)[tensor.dtype])
            + field(2, dict(NCHW=0, NHWC=1, ND=2, NC1HWC0=3, FRACTAL_NZ=29)[tensor.format])
            + field(3, field(1, b"".join(map(varint, tensor.shape))))
            + field(size_field, len(packed(tensor)))
        )

    header = (
        field(1, b"2.0")
        + field(2, START)
        + b"".join(field(3, describe(t, 6)) for t in kernel.outputs)
        + b"".join(field(4, describe(t, 5)) for t in kernel.inputs)
        + field(6, kernel.name.encode())
    )
    return struct.pack("<Q", len(header)) + header + b"".join(map(packed, kernel.inputs + kernel.outputs))


def write_raw(folder, kernels):
    folder.mkdir(parents=True, exist_ok=True)
    for task, kernel in enumerate(kernels):
        (folder / stem(kernel, task)).write_bytes(raw(kernel))
    return folder


def write_overflow(folder, task, status=0x20, new_form=False, own_task=1):
    """The task in the record's name is not the culprit's."""
    ids = {"stream_id": 7, "task_id": task, "status": status}
    quiet = {"model_id": 0, "stream_id": 0, "task_id": 0, "task_type": 0, "pc_start": "0x0", "status": 0}
    record = (
        {
            "magic": 0x5A5A5A5A,
            "version": 0,
            "acc_list": {"data": {**ids, "context_id": 65535, "thread_id": 65535}, "acc_type": "AIV"},
        }
        if new_form
        else {"DHA Atomic Add": quiet, "L2 Atomic Add": quiet, "AI Core": {**quiet, **ids, "block_idx": 0}}
    )
    name = f"Opdebug.Node_OpDebug.{own_task}.7.{START + task}"
    (folder / name).write_bytes(bytes(64))
    (folder / f"{name}.output.0.json").write_text(json.dumps(record))


def ge_op(name, op_type, inputs=(), originals=None, types=None, passes=None, origin=None, group=None):
    """`origin` is the model's op and output that the first output equals."""

    def texts(key, words):
        return {"key": key, "value": {"list": {**({"s": words} if words else {}), "val_type": "VT_LIST_STRING"}}}

    attributes = [
        texts(key, words)
        for key, words in (
            ("_datadump_original_op_names", originals),
            ("pass_name", passes),
            ("_datadump_original_op_types", types),
        )
        if words is not None
    ]
    attributes += [{"value": {"s": group}, "key": "_L1_fusion_sub_graph_no"}] if group else []
    output = (
        [
            {"key": "_datadump_origin_output_index", "value": {"i": origin[1]}},
            {"key": "_datadump_origin_name", "value": {"s": origin[0]}},
        ]
        if origin
        else []
    )
    return {"attr": attributes, "input": list(inputs), "name": name, "output_desc": [{"attr": output}], "type": op_type}


def write_ge_graph(path, ops):
    Path(path).write_text(json.dumps({"name": "model", "graph": [{"name": "g", "op": ops}]}))
    return path


NET = "Default/network-Net"
CONV, BIAS, RELU = (f"{NET}/conv1-Conv2d/Conv2D-op1", f"{NET}/conv1-Conv2d/BiasAdd-op2", f"{NET}/relu-ReLU/ReLU-op3")
MATMUL, CAST, SUM = f"{NET}/fc1-Dense/MatMul-op4", f"{NET}/fc1-Dense/Cast-op5", f"{NET}/ReduceSum-op6"
ALL_REDUCE = "Default/AllReduce-op7"
MODEL = [CONV, BIAS, RELU, MATMUL, CAST, SUM, ALL_REDUCE]


def fused(kernels):
    """The first three as one kernel, which keeps the first one's name and takes its inputs in another order."""
    conv, bias, relu, *rest = kernels
    return [conv._replace(inputs=[bias.inputs[1], conv.inputs[1], conv.inputs[0]], outputs=relu.outputs), *rest]


def fused_graph(origin=(RELU, 0)):
    return [
        ge_op("x", "Data", [""]),
        ge_op("onnx::w", "Const"),
        ge_op("b", "Const"),
        ge_op(
            CONV,
            "Conv2D",
            ["b:0", "", "onnx::w:0", "x:0", "x:-1"],
            [CONV, BIAS, RELU],
            ["Conv2D", "BiasAdd", "ReLU"],
            ["ConvBiasFusionPass", "TbeConvReluFusionPass"],
            origin,
        ),
        *(ge_op(name, "Op", [f"{before}:0", "b:0"]) for before, name in zip([CONV, *MODEL[3:]], MODEL[3:])),
    ]


def write_profile(path, rows):
    write_lines(
        path,
        [
            "Device_id,Model ID,Task ID,Stream ID,Op Name,OP Type,OP State,Task Type,Task Start Time(us),"
            "Task Duration(us),Task Wait Time(us),Block Dim",
            *(
                f'0,1,N/A,N/A,{name},T,static,{word},"{START + index}.5\t",{duration},0,1'
                for index, (name, word, duration) in enumerate(rows)
            ),
        ],
    )
    return path


def write_story(folder, write=write_adump):
    """A target with a fusion, a wrong MatMul and, after that, an overflow. Returns the words that compare it."""
    place = Path("rank_0", "20250101120000", "step_0")
    write_overflow(write(folder / "target" / place, fused(chain(MODEL, wrong=MATMUL))), task=2, status=0x120)
    write(folder / "golden" / place, chain(MODEL))
    classes = {SUM: "AI_CPU", ALL_REDUCE: "HCCL"}
    profile = write_profile(folder / "op_summary.csv", [(name, classes.get(name, "AI_CORE"), 12.5) for name in MODEL])
    return [
        folder / "target",
        folder / "golden",
        "--ge-graph",
        write_ge_graph(folder / "ge.json", fused_graph()),
        "--profile",
        profile,
    ]
