"""stack.json: both layouts, shortening, inheritance by backward nodes, and the source line."""
from support import Case, forward, frame

API, MODULE = "Torch.abs.0.forward", "Module.l.fc.Linear.forward.0"


def frames(*codes):
    return [frame(line=line, code=code) for line, code in enumerate(codes, 1)]


class Stacks(Case):
    def nodes(self, stack, *options, names=None):
        dump = self.dump(dict.fromkeys(names or stack, forward()), stack=stack)
        return self.vis("build", dump, *options)["node"]

    def shown(self, name, stack, *options):
        return self.nodes({name: stack}, *options)[name]["stack_info"]

    def test_in_a_grouped_file_the_last_group_that_names_a_node_wins(self):
        stack = {"0": [[API, MODULE, "Torch.unknown.0.forward"], frames("a()")], "1": [[MODULE], frames("b()")]}
        nodes = self.nodes(stack, names=[API, MODULE])
        self.assertEqual((nodes[API]["stack_info"], nodes[MODULE]["stack_info"]), (frames("a()"), frames("b()")))
        self.assertNotIn("Torch.unknown.0.forward", nodes)

    def test_empty_and_failed_captures_have_no_source(self):
        for stack in ([], None, ["The call stack retrieval failed."]):
            node = self.nodes({API: stack})[API]
            self.assertEqual((node["stack_info"], node.get("source")), (stack or [], None))

    def test_a_module_keeps_the_first_frame_that_calls_its_attribute(self):
        stack = frames("my_fc(x)", "self.fc2(x)", "y = self.fc(x)", "fc(x)")
        self.assertEqual(self.shown(MODULE, stack), [stack[2]])

    def test_a_module_keeps_all_frames_if_none_does(self):
        stack = frames("x10(x)", "layer(x)")
        self.assertEqual(self.shown("Module.layers.0.Block.forward.0", stack), stack)

    def test_an_api_keeps_the_frame_after_the_wrapper(self):
        for wrapper in ("return TensorOPTemplate(op, hook)(*args)", "return api_template(name)(*args)"):
            stack = frames("inner()", wrapper, "x.abs()", wrapper, "outer()")
            self.assertEqual(self.shown(API, stack), [stack[2]])

    def test_an_api_keeps_all_frames_if_the_wrapper_is_last_or_absent(self):
        recorder = [frame("/lib/site-packages/msprobe/hook.py")]
        for stack in (frames("a()", "TorchOPTemplate(op)"), recorder + frames("Template(x)", "myTemplate(x)", "a()")):
            self.assertEqual(self.shown(API, stack), stack)

    def test_an_api_keeps_its_first_frame_if_the_recorder_left_out_its_own(self):
        stack = frames("a()", "main()")
        self.assertEqual(self.shown(API, stack), stack[:1])

    def test_complete_stack_exports_every_frame(self):
        stack = frames("hook()", "self.fc(x)", "main()")
        self.assertEqual(self.shown(MODULE, stack, "--complete-stack"), stack)

    def test_backward_takes_the_forward_call_of_its_number_and_else_call_0(self):
        stack = {f"Module.fc.Linear.forward.{call}": [frame(line=10 + call)] for call in (0, 1)}
        names = [f"Module.fc.Linear.backward.{call}" for call in (0, 1, 2)]
        nodes = self.nodes(stack, names=[*stack, *names])
        self.assertEqual([nodes[name]["stack_info"] for name in names], [[frame(line=line)] for line in (10, 11, 10)])
        self.assertEqual(nodes[names[1]]["source"], "/work/model.py:11")

    def test_a_backward_api_inherits_whatever_its_name_and_keeps_a_stack_of_its_own(self):
        op = "Aten.convolution_backward"
        stack = {f"{op}.0.forward": frames("a()"), f"{op}.1.forward": frames("b()"), f"{op}.1.backward": frames("c()")}
        names = [f"{op}.{call}.backward" for call in (0, 1, 2)]
        nodes = self.nodes(stack, names=[*names, *stack])
        self.assertEqual([nodes[name]["stack_info"] for name in names], [frames("a()"), frames("c()"), []])

    def sources(self, paths):
        stack = {f"Torch.abs.{call}.forward": [frame(path, 5), frame("/outer.py", 9)]
                 for call, path in enumerate(paths)}
        nodes = self.nodes(stack)
        return [nodes[name]["source"] for name in stack]

    def test_the_source_skips_the_frameworks_and_msprobe(self):
        paths = ["/env/site-packages/torch/anything.py", "/usr/lib/python3/dist-packages/mindspore/nn/cell.py",
                 "/env/site-packages/msprobe/core/hook.py", "/env/site-packages/torch_npu/npu/amp.py",
                 "/home/my-packages/env/site-packages/torch/nn/modules/module.py", "/src/pytorch/torch/_tensor.py",
                 "/env/site-packages/torch-2.1-py3.9.egg/torch/storage.py", "/src/mstt/msprobe/pytorch/service.py"]
        self.assertEqual(self.sources(paths), ["/outer.py:9"] * len(paths))

    def test_the_source_may_lie_in_a_library_or_under_a_folder_called_torch(self):
        paths = ["/env/site-packages/transformers/models/qwen2.py", "/home/torch/project/model.py", "model.py",
                 "/conda/envs/torch/lib/python3.11/site-packages/torchvision/resnet.py", "/数据/my model.py"]
        self.assertEqual(self.sources(paths), [f"{path}:5" for path in paths])
