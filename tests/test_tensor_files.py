"""Reading .pt and .npy, and the metrics, against files that PyTorch wrote and against plain Python."""
import array
import itertools
import math
import os
import random
import unittest.mock
import zipfile

from support import fixture, summary
from tensor_runs import Stored, TensorCase, dense_strides, encode, npy, npy_header, pickled, pt, reference, write_pt

FOUR = [1.0, 2.0, 3.0, 4.0]
CUT, DAMAGED, UNSUPPORTED = "is cut short", "is damaged", "is of a kind that is not read"


def floats(values):
    return list(array.array("f", values))


def zipped(pickle, **options):
    return Stored(lambda path: write_pt(path, pickle, encode(FOUR, "float32"), **options), (4,))


def random_view(draw, shape):
    """The values in row-major order, and a file that holds them with any order of axes, gaps and repeats."""
    strides, reach, offset = [0] * len(shape), draw.choice([1, 1, 1, 2]), draw.choice([0, 3])
    for axis in draw.sample(range(len(shape)), len(shape)):
        if draw.random() < 0.9:
            strides[axis] = reach
            reach = reach * shape[axis] + draw.choice([0, 0, 0, 1, 200])
    storage = floats(draw.uniform(-1, 1) for _ in range(offset + reach))
    places = [offset]
    for size, stride in zip(shape, strides):
        places = [place + index * stride for place in places for index in range(size)]
    return [storage[place] for place in places], pt(storage, shape, strides=strides, offset=offset)


class Formats(TensorCase):
    def assert_same(self, *pairs):
        for index, found in enumerate(self.metrics(*pairs)):
            self.assertEqual((found["MaxAbsErr"], found.get("NotCompared")), ("0.0", None), pairs[index][0].content)

    def test_what_pytorch_saves_equals_its_values_in_float64(self):
        files = sorted(fixture("tensors/torch").glob("*.pt"))
        self.assertEqual(len(files), 31)
        self.assert_same(*((Stored(path, (3, 5)), Stored(path.with_suffix(".npy"), (3, 5))) for path in files))

    def test_tensors_saved_from_an_npu(self):
        rebuild = b"ctorch_npu.utils.storage\n_rebuild_npu_tensor\n"
        self.assert_same(*((pt(FOUR, rebuild=rebuild, more=more), npy(FOUR))
                           for more in (b"\x88", b"K\x02", b"ctorch_npu.npu._format\nFormat\nK\x02\x85R")))

    def test_sizes_and_offsets_in_zip64_fields(self):
        with unittest.mock.patch.object(zipfile, "ZIP64_LIMIT", 4):
            self.assert_same((pt(FOUR), npy(FOUR)))

    def test_npy_versions_orders_and_types(self):
        golden = npy([1, 0, 1, 1, 0, 0], (2, 3))
        self.assert_same(
            (Stored(npy_header("<f4", (2, 3), True, 2) + encode([1, 1, 0, 0, 1, 0], "float32"), (2, 3)), golden),
            (Stored(npy_header("<U3", (2,)) + "\1\0\1\1\0\0".encode("utf-32-le"), (2,)), golden),
            *((Stored(npy_header(kind, (1, 2, 3)) + array.array(code, [1, 0, 1, 1, 0, 0]).tobytes(), (2, 3)), golden)
              for kind, code in zip("|b1 |i1 |u1 <i2 <u2 <i4 <u4 <i8 <u8".split(), "BbBhHiIqQ")))

    def test_any_mix_of_types(self):
        types = "float64", "float32", "float16", "bfloat16", "int64"
        self.assert_same(*((pt([1, -2, 96], dtype=a), pt([1, -2, 96], dtype=b))
                           for a, b in itertools.product(types, types)))

    def test_a_bad_file_is_not_compared_and_says_why(self):
        def cut(path):
            pt(FOUR).write(path)
            os.truncate(path, path.stat().st_size - 30)

        marker = self.folder / "ran"
        cases = [
            (Stored(lambda path: None, (4,)), "is missing"),
            (Stored(os.mkfifo, (4,)), "cannot be read"),
            (Stored(b"", (4,)), CUT),
            (Stored(cut, (4,)), CUT),
            (Stored(npy(FOUR).content[:-1], (4,)), CUT),
            (pt(FOUR, offset=1), CUT),
            (pt(FOUR, strides=(2,)), CUT),
            (pt(FOUR, strides=(-1,), offset=3), DAMAGED),
            (zipped(pickled("float32", (2 ** 40, 2 ** 40))), DAMAGED),
            (zipped(pickled("float32", (2 ** 50,), (0,))), "is over a limit"),
            (zipped(f"cos\nmkdir\nX{chr(len(str(marker)))}\0\0\0{marker}\x85R.".encode("latin-1")), DAMAGED),
            (Stored(b"version https://git-lfs", (4,)), DAMAGED),
            (Stored(b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", (4,)), UNSUPPORTED),
            (zipped(pickled("float32", (4,)), method=zipfile.ZIP_DEFLATED), UNSUPPORTED),
            (zipped(pickled("float32", (4,)), order="big"), UNSUPPORTED),
            (Stored(npy_header("|O", (4,)) + bytes(32), (4,)), UNSUPPORTED),
            (Stored(npy_header(">f4", (4,)) + bytes(16), (4,)), UNSUPPORTED),
        ]
        for index, found in enumerate(self.metrics(*((npy(FOUR), stored) for stored, _ in cases))):
            self.assertIn(f"the golden run's Torch.mul.{index}.forward.output.0.pt {cases[index][1]}",
                          found["NotCompared"])
            self.assertEqual(found["Cosine"], "unsupported")
        self.assertFalse(marker.exists())

    def test_no_name_leads_out_of_the_folder(self):
        outside = self.folder / "outside.npy"
        npy(FOUR).write(outside)
        stored = [Stored(lambda path: path.symlink_to(outside), (4,)), *(npy(FOUR) for _ in range(3))]
        for each, name in zip(stored[1:], (str(outside), "../../outside.npy", "..")):
            each.leaf["data_name"] = name
        for found in self.metrics(*((each, npy(FOUR)) for each in stored)):
            self.assertIn("outside dump_tensor_data", found["NotCompared"])

        target, golden = self.outputs((npy(FOUR), npy(FOUR)))
        (target / "dump_tensor_data").rename(self.folder / "elsewhere")
        (target / "dump_tensor_data").symlink_to(self.folder / "elsewhere")
        self.assertIn("through a link", summary("compare", target, golden)["notices"][0])


class Metrics(TensorCase):
    def assert_metrics(self, found, target, golden, shape):
        for key, expected in reference(target, golden).items():
            self.assertTrue(math.isclose(float(found[key]), expected, rel_tol=1e-6 if "L2" in key else 1e-11,
                                         abs_tol=1e-14), (shape, key, found[key], expected))
        place = sum(int(index) * stride
                    for index, stride in zip(found["WorstIndex"][1:-1].split(","), dense_strides(shape)))
        self.assertEqual([float(found[key]) for key in ("WorstTarget", "WorstGolden", "MaxAbsErr")],
                         [target[place], golden[place], abs(target[place] - golden[place])])

    def test_random_views_against_plain_python(self):
        draw = random.Random(1)
        shapes = [[draw.choice([1, 2, 3, 7, 17]) for _ in range(draw.randint(1, 4))] for _ in range(60)]
        cases = [(shape, random_view(draw, shape), random_view(draw, shape))
                 for shape in [*shapes, [70001], [3, 300, 201], [33, 2, 1500], [901, 700]]]
        for (shape, a, b), found in zip(cases, self.metrics(*((a[1], b[1]) for _, a, b in cases))):
            self.assert_metrics(found, a[0], b[0], shape)

    def test_threads_share_one_tensor_and_do_not_change_its_sums(self):
        draw = random.Random(2)
        rows, row = 1100, floats(draw.uniform(1, 2) for _ in range(4099))
        shape, target = (rows, len(row)), row * rows
        target[-5000] = 9.0
        pair = (Stored(npy_header("<f4", shape) + array.array("f", target).tobytes(), shape),
                Stored(npy_header("<f4", shape, True) + b"".join(encode([x], "float32") * rows for x in row), shape))
        (one,), (four,) = (self.metrics(pair, words=("--threads", count)) for count in (1, 4))
        self.assertEqual(one, four)
        self.assertEqual((one["WorstIndex"], float(one["EucDist"])), ("[1098, 3198]", 9 - row[3198]))
        self.assertEqual(float(one["One Thousandth Err Ratio"]), (len(target) - 1) / len(target))

    def test_zeros_tiny_numbers_and_lone_numbers(self):
        zero, half, tiny, lone, blank, other = self.metrics(
            (npy([0.001, 1]), npy([0, 1])), (npy([0, 1], dtype="float16"),) * 2,
            (npy([3e-13, 1e-13]), npy([1e-13, 1e-13])), (npy([2.0], ()), npy([1.0], (1,))),
            (npy([1.0, 0]), npy([0.0, 0])), (npy(FOUR, (2, 2)), npy(FOUR)))
        self.assertEqual((zero["MaxRelativeErr"], zero["One Thousandth Err Ratio"]), ("8388.6083984375", "0.5"))
        self.assertEqual((half["MaxRelativeErr"], half["One Thousandth Err Ratio"]), ("0.0", "1.0"))
        self.assertAlmostEqual(float(tiny["MaxAbsErr"]) / 2e-13, 1, 6)
        self.assertEqual((lone["MaxRelativeErr"], lone["WorstIndex"]), ("1.0", "[]"))
        self.assertEqual((blank["Cosine"], blank["RelativeL2Err"]), ("Nan", "1.0"))
        self.assertEqual(other["Cosine"], "shape unmatched")

    def test_nan_and_inf_count_only_where_they_differ(self):
        nan, inf = math.nan, math.inf
        same, differing = self.metrics((npy([nan, inf, -inf, 3]), npy([-nan, inf, -inf, 2], dtype="float16")),
                                       (npy([7, inf, nan, 1, nan]), npy([1, -inf, 1, inf, nan])))
        self.assertEqual((same["NonFiniteMismatches"], same["EucDist"], same["WorstIndex"]), ("0", "1.0", "[3]"))
        self.assertEqual([differing[key] for key in ("NonFiniteMismatches", "Cosine", "WorstIndex", "WorstGolden")],
                         ["3", "N/A", "[1]", "-inf"])
