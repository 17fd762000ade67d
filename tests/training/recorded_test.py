"""Training cases that Paddle recorded, and real models."""

import json
import os
import struct
import subprocess
import unittest
from pathlib import Path

import numpy as np

from tests.support.command_test_case import BIN, ROOT, CommandTestCase

SHARED = Path(os.environ.get("SKIFF_SHARED", ROOT.parent / "shared"))
CASES = SHARED / "cases/training"
FLAGS = {
    "kind": "--optimizer",
    "learning_rate": "--learning-rate",
    "momentum": "--momentum",
    "beta1": "--beta1",
    "beta2": "--beta2",
    "epsilon": "--epsilon",
    "l2_decay": "--weight-decay",
    "weight_decay": "--weight-decay",
    "clip_global_norm": "--clip-norm",
}


def named(steps, kind):
    return {key.removeprefix(kind): steps[key] for key in sorted(steps) if key.startswith(kind)}


def read_like(path, wanted):
    """The float32 records of a file of parameters, which has those of `wanted` in their order."""
    data, found = path.read_bytes(), {}
    for name, like in wanted.items():
        start = 20 + struct.unpack_from("<I", data, 16)[0]
        found[name] = np.frombuffer(data, np.float32, like.size, start).reshape(like.shape)
        data = data[start + like.nbytes :]
    assert not data
    return found


def optimizer_flags(case, steps):
    settings = json.loads(str(steps["optimizer"]))
    flags = [f"{FLAGS[key]}={value}" for key, value in settings.items() if key in FLAGS]
    flags += [f"--keep={name}" for name in settings.get("recompute_checkpoints", [])]
    flags += ["--lazy"] * settings.get("lazy_mode", False) + ["--offload"] * ("offload" in case)
    trained = named(steps, "grad:")
    frozen = [
        name for name in ("scale", "bias") if f"final:{name}" in steps and name not in trained
    ]
    return flags + [f"--freeze={name}" for name in frozen]


@unittest.skipUnless(CASES.exists(), f"there is no {CASES}")
class RecordedTrainingTest(CommandTestCase):
    def assert_close(self, got, want, tolerance, name):
        self.assertEqual(got.shape, want.shape, name)
        # Look-ups never read the padding row, and only Paddle's sparse gradient changes it.
        rows = slice(1, None) if name == "table" else ...
        error = np.abs(got[rows] - want[rows]).max()
        self.assertLessEqual(error, tolerance * np.abs(want[rows]).max(), name)

    def check_training(self, case, program, flags, ranks=1):
        steps = np.load(CASES / case / "steps.npz")
        inputs = [self.input(name, np.concatenate(x)) for name, x in named(steps, "in:").items()]
        if program == "forward":
            flags = [*flags, *optimizer_flags(case, steps)]
        words = [CASES / case / f"{program}.pdmodel", f"--loss={steps['loss_name']}", *inputs]
        words = ["train", *words, "--batch-size=8", "--output-dir=out", *flags]
        self.call(*words) if ranks == 1 else self.call_ranks(*[words] * ranks)
        self.assert_close(np.load(self.scratch / "out/loss.npy"), steps["loss"], 1e-5, "loss")
        final = named(steps, "final:")
        for name, got in read_like(self.scratch / "out/model.pdiparams", final).items():
            self.assert_close(got, final[name], 1e-4, name)

    def check_gradients(self, case, program, device):
        if device != "cpu":
            self.need_module(device)
        steps = np.load(CASES / case / "steps.npz")
        for name, batches in named(steps, "in:").items():
            np.save(self.scratch / name, batches[0])
        for stale in self.scratch.glob("*.grad.npy"):
            stale.unlink()
        words = [CASES / case / f"{program}.pdmodel", str(steps["loss_name"]), self.scratch, device]
        subprocess.run([BIN / "gradients", *words], check=True)
        for name, want in named(steps, "grad:").items():
            self.assert_close(np.load(self.scratch / f"{name}.grad.npy"), want, 2e-5, name)

    def test_each_case_from_paddles_backward_pass_and_from_ours(self):
        cases = sorted(path.name for path in CASES.iterdir() if path.is_dir())
        self.assertGreaterEqual(len(cases), 13)
        for case in cases:
            device = "opencl" if "offload" in case else "cpu"
            flags = [f"--device={device}", "--no-fallback"]
            for program in ("train", "forward"):
                with self.subTest(case=case, program=program):
                    self.check_gradients(case, program, device)
                    self.check_training(case, program, flags)
                    self.check_training(case, program, [*flags, "--no-optimize"])

    def test_ranks_reach_the_weights_of_one(self):
        for case, program, ranks in [
            ("mlp", "forward", 2),
            ("sparse_embedding", "forward", 2),
            ("sparse_embedding_lazy_adam", "train", 3),
            ("transformer_encoder", "train", 3),
        ]:
            with self.subTest(case=case):
                self.check_training(case, program, [], ranks)

    def test_ranks_train_a_real_model_through_several_buckets(self):
        images = np.random.default_rng(0).normal(size=(4, 3, 48, 96)).astype(np.float32)
        np.save(self.scratch / "labels.npy", [0, 1, 1, 0])
        words = ["train", SHARED / "models/ocr_cls_v2", self.input("x", images), "--mode=as-is"]
        words += ["--label=labels.npy", "--batch-size=4", "--epochs=3", "--optimizer=sgd"]
        self.call(*words, "--learning-rate=1e-4", "--output-dir=one")
        self.call_ranks(*[[*words, "--learning-rate=1e-4", "--output-dir=two"]] * 2)
        one, two = (np.load(self.scratch / name / "loss.npy") for name in ("one", "two"))
        self.assert_close(two, one, 1e-4, "loss")

    def classify(self, model, images):
        self.call("run", model, self.input("x", images), "--output-dir=scores")
        return np.load(self.scratch / "scores/0.npy").argmax(1)

    def test_ocr_cls_learns_swapped_labels(self):
        model = SHARED / "models/ocr_cls_v2"
        word = np.load(model / "word.npz")["in:x"][0]
        upright = np.stack([np.roll(word, 3 * shift, axis=2) for shift in range(12)])
        images = np.stack([upright, upright[:, :, ::-1, ::-1]], 1).reshape(-1, *word.shape)
        swapped = 1 - self.classify(model, images)
        self.assertEqual(set(swapped), {0, 1})
        np.save(self.scratch / "labels.npy", swapped[:16])
        self.call(
            *("train", model, self.input("x", images[:16]), "--label=labels.npy", "--epochs=20"),
            *("--batch-size=8", "--optimizer=momentum", "--learning-rate=0.01", "--output-dir=out"),
        )
        np.testing.assert_array_equal(self.classify("out", images), swapped)

    def test_other_real_models_lower_their_loss(self):
        random = np.random.default_rng(0)
        for name, feed, side, labels in [
            ("shufflenet_v2", "image", 224, np.array([3, 7])),
            ("humanseg_v2_lite", "x", 96, np.ones((2, 96, 96), np.int32)),
            ("ocr_det_ppocrv4", "x", 64, np.ones((2, 1, 64, 64), np.float32)),
        ]:
            with self.subTest(name):
                np.save(self.scratch / "labels.npy", labels)
                images = random.normal(size=(2, 3, side, side)).astype(np.float32)
                self.call(
                    *("train", SHARED / "models" / name, self.input(feed, images), "--epochs=4"),
                    *("--label=labels.npy", "--batch-size=2", f"--output-dir={name}"),
                    *("--optimizer=adam", "--learning-rate=1e-5", "--mode=as-is"),
                )
                losses = np.load(self.scratch / name / "loss.npy")
                self.assertLess(losses[-1], losses[0])
