"""Building, running and training programs, and reading the registry."""

import re
import unittest

import numpy as np
import skiff
from numpy.testing import assert_allclose, assert_array_equal
from skiff import errors

from tests.support.command_test_case import DIGITS, ROOT, CommandTestCase
from tests.support.python_programs import counter, identity

ROWS = np.float32([[1, 2], [3, 4]])


def regression():
    """The loss is the mean of x @ w + b, so its gradient for w is the mean of the rows."""
    builder = skiff.ProgramBuilder()
    w = builder.parameter("w", np.ones((2, 1), np.float32))
    y = builder.op("matmul_v2", {"X": builder.data("x", [-1, 2]), "Y": w})
    y = builder.op("elementwise_add", {"X": y, "Y": builder.parameter("b", np.float32([0]))})
    builder.fetch(y)
    loss = builder.op("mean", {"X": y})
    return builder.build(), loss


class BuilderTest(CommandTestCase):
    def test_attributes_of_every_kind_survive_saving(self):
        builder = skiff.ProgramBuilder()
        x = builder.data("x", (-1, 2), np.float32)
        scaled = builder.op("scale", {"X": x}, {"scale": 2, "bias": np.float32(0.5)})
        joined = builder.op("concat", {"X": [x, scaled]}, {"axis": np.int64(1)})
        flat = builder.op("reshape2", {"X": joined}, {"shape": (np.int32(-1),)})
        builder.append_op("top_k_v2", {"X": flat}, {"Out": "v", "Indices": "i"}, {"k": 2})
        small = builder.op("cast", {"X": "i"}, {"out_dtype": np.int32})
        big = builder.op("fill_constant", attrs={"shape": [], "dtype": "int64", "value": 2**40})
        summed = builder.op("einsum", {"Operands": x}, {"equation": "ij->i"})
        builder.fetch("v", small, big, summed)
        self.assertEqual(builder.var(joined), skiff.Variable(joined, "float32", (-1, 4), 0))
        self.assertEqual(builder.var(small).dtype, "int32")
        program = builder.build()
        program.save(self.scratch)
        for outputs in skiff.Executor().run(program, {"x": ROWS}), skiff.load(self.scratch)(ROWS):
            self.assertEqual([a.tolist() for a in outputs], [[8.5, 6.5], [7, 6], 2**40, [3, 7]])

    def test_a_wrong_operator_is_refused_and_leaves_no_trace(self):
        builder = skiff.ProgramBuilder()
        x = builder.data("x", [2, 3])
        before = str(builder.build())
        for message, arguments in {
            "cannot multiply 3 columns": ("matmul_v2", {"X": x, "Y": x}),
            "no attribute 'scael'": ("scale", {"X": x}, {"scael": 2}),
            "attribute scale: wanted": ("scale", {"X": x}, {"scale": "two"}),
            "no variable y": ("relu", {"X": "y"}),
            "rellu": ("rellu", {"X": x}),
        }.items():
            self.assertRaisesRegex(skiff.Error, message, builder.op, *arguments)
        self.assertRaises(errors.AlreadyExists, builder.data, "x", [1])
        self.assertEqual(str(builder.build()), before)


class ExecutorTest(unittest.TestCase):
    def test_a_loop(self):
        assert_array_equal(skiff.Executor().run(counter(), {"end": [5]}), [[5]])

    def test_lod(self):
        x = skiff.LoDArray(np.float32([1, 2]), [[0, 1, 2]])
        self.assertEqual(skiff.Executor().run(identity(lod_level=1), {"x": x})[0].lod, x.lod)

    def test_writes_reach_the_program_and_none_of_its_copies(self):
        builder = skiff.ProgramBuilder()
        count = builder.parameter("count", np.int64([0]))
        builder.append_op("increment", {"X": count}, {"Out": count})
        builder.fetch(count)
        program = builder.build()
        model = skiff.load(program)
        for expected in 1, 2:
            assert_array_equal(skiff.Executor().run(program), [[expected]])
        assert_array_equal(program.parameter(count), [2])
        assert_array_equal(builder.build().parameter(count), [0])
        assert_array_equal([model(), model()], [[[1]], [[2]]])

    def test_parameters_can_be_set(self):
        program, _ = regression()
        self.assertEqual((program.input_names, program.parameter_names), (["x"], ["b", "w"]))
        program.set_parameter("b", np.float32([10]))
        assert_array_equal(skiff.load(program)(ROWS)[0], [[13], [17]])
        with self.assertRaisesRegex(errors.InvalidArgument, r"b must be float32\[1\]"):
            program.set_parameter("b", np.float32([1, 2]))

    def test_gradients(self):
        program, loss = regression()
        gradients = program.append_backward(loss)
        [of_w] = skiff.Executor().run(program, {"x": ROWS}, fetch=gradients["w"])
        assert_allclose(of_w, [[2], [3]])


class TrainerTest(CommandTestCase):
    def test_a_step_updates_what_is_not_frozen_in_a_copy(self):
        program, loss = regression()
        trainer = skiff.Trainer(program, loss, skiff.Optimizer("sgd", 0.5), frozen="b*")
        self.assertEqual(trainer.trained_parameters, ["w"])
        self.assertEqual(trainer.step(ROWS), 5)
        assert_allclose(trainer.parameter("w"), [[0], [-0.5]])
        trainer.set_learning_rate(1)
        trainer.step(x=ROWS)
        assert_allclose(skiff.load(trainer.inference_program())([[1, 1]])[0], [[-5.5]])
        self.assertEqual((trainer.steps, trainer.losses), (2, [5, -1.5]))
        assert_array_equal(program.parameter("w"), [[1], [1]])

    def test_a_checkpoint_resumes_exactly(self):
        program = skiff.Program.load(DIGITS)
        labels = np.int64([1, 2, 3])
        label, loss = program.append_cross_entropy(program.output_names[0], labels)
        batch = {"image": np.random.default_rng(0).random((3, 1, 8, 8), np.float32), label: labels}
        optimizer = skiff.Optimizer("adamw", 0.01, weight_decay=0.1, clip_global_norm=1)
        first, second = (skiff.Trainer(program, loss, optimizer, recompute=True) for _ in range(2))
        path = self.scratch / "checkpoint"
        self.assertFalse(second.load_checkpoint(path))
        for _ in range(5):
            first.step(batch)
        first.save_checkpoint(path)
        self.assertTrue(second.load_checkpoint(path))
        self.assertEqual(first.step(batch), second.step(batch))
        self.assertLess(second.losses[-1], second.losses[0])

    def test_an_unknown_optimizer(self):
        with self.assertRaisesRegex(errors.InvalidArgument, "'lion' is none of"):
            skiff.Trainer(*regression(), skiff.Optimizer("lion"))


class RegistryTest(unittest.TestCase):
    def test_it_has_the_operators_of_the_manual(self):
        manual = (ROOT / "docs/operators.md").read_text()
        self.assertCountEqual(skiff.operators(), re.findall(r"^### (\w+)$", manual, re.M))

    def test_what_an_operator_declares(self):
        operators = skiff.operators()
        conv, reshape = operators["conv2d"], operators["reshape2"]
        self.assertIn("filters", conv.doc)
        self.assertEqual(list(conv.inputs)[:2], ["Input", "Filter"])
        self.assertEqual(conv.attrs["strides"].default, [1, 1])
        self.assertEqual(conv.attrs["padding_algorithm"].default, "EXPLICIT")
        self.assertIn("SAME", conv.attrs["padding_algorithm"].choices)
        self.assertIn(("CPU", "ALL_LAYOUT", "float32"), conv.kernels)
        self.assertIn("ShapeTensor", reshape.attrs["shape"].from_tensors)
        self.assertTrue(reshape.outputs["XShape"].unused)
        self.assertTrue(operators["concat"].inputs["X"].duplicable)
        self.assertTrue(operators["while"].attrs["sub_block"].required)
        self.assertEqual(operators["fill_constant"].attrs["dtype"].default, "float32")
