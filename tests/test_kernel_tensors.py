"""Kernels' tensors: .npy files, raw ACL dumps, and names that mapping.csv explains."""
import math
import struct

from kernels import (
    CAST,
    MATMUL,
    MODEL,
    START,
    Kernel,
    chain,
    flat,
    noise,
    npy,
    raw,
    stem,
    write_mindspore,
    write_npy,
    write_raw,
    write_story,
)
from support import Case, summary
from test_kernel_dumps import poisoned, suspects

WRITERS = {
    "adump": write_npy,
    "newer MindSpore": lambda folder, kernels: write_npy(folder, kernels, lambda t: f".DefaultFormat.{t.dtype}"),
    "older MindSpore": lambda folder, kernels: write_npy(folder, kernels, lambda t: ".DefaultFormat"),
    "converted": lambda folder, kernels: write_npy(folder, kernels, lambda t: ""),
    "converted with a shape": lambda folder, kernels: write_npy(folder, kernels, lambda t: ".8x16"),
    "raw": write_raw,
}


def reversed_at(kernels, index):
    """A fault that no statistic shows."""
    (output,) = kernels[index].outputs
    return kernels[:index] + [kernels[index]._replace(outputs=[output._replace(values=output.values[::-1])])]


class Tensors(Case):
    def test_every_kind_of_file_is_compared_element_by_element(self):
        golden = write_raw(self.new_folder(), chain(MODEL[:4]))
        for name, write in WRITERS.items():
            with self.subTest(name):
                clean = summary("compare", write(self.new_folder(), chain(MODEL[:4])), golden)
                self.assertEqual(
                    (clean["verdict"], clean["coverage"], clean["graphs"][0]["basis"]), ("pass", 1, "tensor")
                )
                wrong = summary("compare", write(self.new_folder(), reversed_at(chain(MODEL), 3)), golden)
                self.assertEqual(suspects(wrong), [(flat(MATMUL), "error-jumps")])

    def test_a_fusion_a_wrong_kernel_and_an_overflow(self):
        for write in write_npy, write_raw:
            self.assertEqual(
                suspects(summary("compare", *write_story(self.new_folder(), write))),
                [(flat(MATMUL), "error-jumps"), (flat(CAST), "overflow")],
            )

    def test_tensors_have_statistics(self):
        values = noise(1, (70_001,))
        for write in write_npy, write_raw:
            folder = write(self.new_folder(), [Kernel("T", "k", [], [values])])
            (slot,) = self.vis("build", folder)["node"]["k"]["output_data"].values()
            self.assertEqual((float(slot["Max"]), float(slot["Min"])), (max(values.values), min(values.values)))
            self.assertAlmostEqual(float(slot["Mean"]), sum(values.values) / 70_001, 9)
            self.assertAlmostEqual(float(slot["Norm"]), math.hypot(*values.values), 6)
            for number in math.nan, math.inf:
                result = summary("build", write(self.new_folder(), poisoned(chain(MODEL), 4, number)))
                self.assertEqual(suspects(result), [(flat(CAST), "non-finite")])

    def test_tensors_compare_with_statistics(self):
        golden = write_mindspore(self.new_folder(), chain(MODEL))
        self.assertEqual(summary("compare", write_npy(self.new_folder(), chain(MODEL)), golden)["verdict"], "pass")
        self.assertEqual(
            suspects(summary("compare", write_npy(self.new_folder(), chain(MODEL, MATMUL)), golden)),
            [(flat(MATMUL), "error-jumps")],
        )

    def test_a_kernel_that_is_there_in_several_forms_counts_once(self):
        kernels = chain(MODEL)
        folder = write_mindspore(write_raw(write_npy(self.new_folder(), kernels), kernels), kernels)
        self.assertEqual({name for name in self.vis("build", folder)["node"] if "-op" in name}, set(map(flat, MODEL)))

    def test_the_header_decides_how_a_widened_file_is_read(self):
        value = noise(1)
        (self.folder / f"T.k.1.1.{START}.output.0.ND.BF16.npy").write_bytes(npy(value))
        (slot,) = self.vis("build", self.folder)["node"]["k"]["output_data"].values()
        self.assertEqual((slot["dtype"], float(slot["Max"])), ("bfloat16", max(value.values)))

    def test_other_forms_of_a_name(self):
        for name in (
            f"T.k.1.{START}.output.0.npy",
            f"T.k.1.2.{START}.4.5.6.7.output.0.ND.FLOAT.npy",
            f"T.k.1.2.{START}.output.0.0.ND.FLOAT.npy",
        ):
            (self.new_folder() / name).write_bytes(npy(noise(1)))
        for folder in list(self.folder.iterdir()):
            (slot,) = self.vis("build", folder)["node"]["k"]["output_data"].values()
            self.assertEqual((slot["dtype"], slot["shape"]), ("float32", "[8, 16]"))

    def test_tiled_raw_tensors_are_listed_with_the_command_that_converts_them(self):
        kernels = chain(MODEL)
        kernels[3] = kernels[3]._replace(outputs=[kernels[3].outputs[0]._replace(format="FRACTAL_NZ")])
        target, golden = write_raw(self.new_folder(), kernels), write_raw(self.new_folder(), kernels)
        self.assertEqual(
            self.vis("compare", target, golden)["NPU"]["node"][flat(MATMUL)]["data"]["verdict"], "not compared"
        )
        self.assertIn(f"msaccucmp.py convert -d {target}", summary("compare", target, golden)["notices"][0])

    def test_bare_bytes_are_listed_and_not_compared(self):
        (self.folder / f"T.k.1.1.{START}.output.0.ND.FLOAT").write_bytes(bytes(16))
        result = summary("compare", self.folder, self.folder, expect=1)
        self.assertEqual((result["coverage"], result["graphs"][0]["nodes"]), (0, 2))
        self.assertIn("bare device bytes", result["notices"][-1])

    def test_a_damaged_file_never_passes(self):
        kernels = chain(MODEL)
        golden, whole = write_raw(self.new_folder(), kernels), raw(kernels[3])
        for content, words in [
            (whole[:-1], "cut short"),
            (whole[:20], "cut short"),
            (b"", "cut short"),
            (struct.pack("<Q", 3) + b"\xff" * 3, "damaged"),
        ]:
            target = write_raw(self.new_folder(), kernels)
            (target / stem(kernels[3], 3)).write_bytes(content)
            self.assertRegex(summary("compare", target, golden, expect=1)["problems"][0], f"MatMul.*{words}")


class ShortenedNames(Case):
    def shorten(self, folder, row="{short},{original}\n"):
        rows = ""
        for index, path in enumerate(sorted(folder.glob("MatMul.*"))):
            short = path.rename(folder / f"{index + 10 ** 31}{'.npy' if path.suffix == '.npy' else ''}")
            rows += row.format(short=short.name, original=path.name)
        (folder / "mapping.csv").write_bytes(rows.encode())
        return folder

    def test_mapping_csv_restores_them(self):
        golden = write_raw(self.new_folder(), chain(MODEL))
        for write in write_npy, write_raw:
            for row in "{short},{original}\n", "{short};{original}\r\n;\r\n":
                target = self.shorten(write(self.new_folder(), chain(MODEL, MATMUL)), row)
                self.assertEqual(suspects(summary("compare", target, golden)), [(flat(MATMUL), "error-jumps")])

    def test_a_lost_or_rounded_mapping_is_named(self):
        folder = self.shorten(write_raw(self.new_folder(), chain(MODEL)), "1E+31,{original}\n")
        self.assertIn("spreadsheet has rounded", self.refused("build", folder))
        (folder / "mapping.csv").unlink()
        self.assertIn("no mapping.csv explains", summary("build", folder, expect=1)["problems"][0])

    def test_its_cells_are_never_paths(self):
        (self.folder / "outside.npy").write_bytes(npy(noise(1)))
        folder = write_npy(self.folder / "dump", chain(["kept"]))
        (folder / "mapping.csv").write_text(f"../outside.npy,T.stolen.1.1.{START}.output.0.npy\n")
        self.assertEqual(set(self.vis("build", folder)["node"]), {"DefaultModel", "kept"})
