import shutil
import signal
import subprocess

import numpy as np

from tests.support.command_test_case import BIN, DIGITS, ROOT, CommandTestCase

IMAGES = np.load(ROOT / "examples/train/images.npy")[:150] / np.float32(16)
LABELS = np.load(ROOT / "examples/train/labels.npy")[:150]
ADAM = ("--optimizer=adam", "--learning-rate=0.003")


class TrainTest(CommandTestCase):
    def words(self, folder, *flags, images=IMAGES, labels=9 - LABELS, batch=16):
        """To fine-tune the demo's classifier, by default to give 9 minus each digit."""
        np.save(self.scratch / "labels.npy", labels)
        data = [self.input("image", images), "--label=labels.npy", f"--batch-size={batch}"]
        return ["train", DIGITS, *data, f"--output-dir={folder}", *flags]

    def losses(self, folder):
        return np.load(self.scratch / folder / "loss.npy")

    def assert_same_run(self, first, second):
        for name in ("loss.npy", "model.pdiparams"):
            paths = [self.scratch / folder / name for folder in (first, second)]
            self.assertEqual(paths[0].read_bytes(), paths[1].read_bytes(), name)

    def test_fine_tunes_an_inference_export_and_shows_progress(self):
        output = self.output(*self.words("out", *ADAM, "--epochs=20", "--schedule=cosine"))
        self.assertRegex(output, r"epoch 20/20  step 200/200  loss [\d.e-]+ .* 0:00:00 left")
        self.assertEqual((self.losses("out").shape, self.losses("out").dtype), ((200,), "float32"))
        self.call("run", "out", self.input("image", IMAGES), "--output-dir=scores")
        guesses = np.load(self.scratch / "scores/0.npy").argmax(1)
        self.assertGreater(np.mean(guesses == 9 - LABELS), 0.9)

    def test_takes_labels_in_any_usual_form(self):
        self.call(*self.words("plain", *ADAM, labels=LABELS))
        for labels in (LABELS[:, None].astype("int32"), LABELS.astype(float), np.eye(10)[LABELS]):
            self.call(*self.words("out", *ADAM, labels=labels))
            np.testing.assert_allclose(self.losses("out"), self.losses("plain"), rtol=1e-3)

    def test_resumes_to_the_same_weights_after_any_signal(self):
        flags = (*ADAM, "--epochs=40", "--shuffle", "--threads=1")
        self.call(*self.words("whole", *flags))
        for stop in (signal.SIGINT, signal.SIGKILL):
            words = self.words(stop.name, *flags, "--resume")
            # Saving each step keeps it busy until the signal comes.
            command = [BIN / "skiff", *words, "--checkpoint-every=1", "--epochs=9999"]
            command.remove("--epochs=40")
            with subprocess.Popen(command, cwd=self.scratch, stdout=subprocess.PIPE) as process:
                while b"step" not in process.stdout.readline():
                    self.assertIsNone(process.poll())
                process.send_signal(stop)
                process.communicate()
            self.assertEqual(process.returncode, 130 if stop == signal.SIGINT else -stop)
            self.assertFalse((self.scratch / stop.name / "model.pdmodel").exists())
            self.call(*words)
            self.assert_same_run(stop.name, "whole")
            self.assertEqual(list((self.scratch / stop.name).glob("*.tmp")), [])

    def test_resumes_from_a_checkpoint_that_an_earlier_version_wrote(self):
        # The stored file is that of this command with --epochs=1. Never write it again.
        stored = ROOT / "tests/training/stored"
        np.save(self.scratch / "labels.npy", np.arange(6) % 2)
        points = self.input("x", np.arange(12, dtype=np.float32).reshape(6, 2) % 5)
        words = [
            "train",
            stored,
            points,
            "--label=labels.npy",
            "--batch-size=2",
            "--shuffle",
            *ADAM,
        ]
        self.call(*words, "--epochs=3", "--output-dir=whole")
        (self.scratch / "resumed").mkdir()
        shutil.copy(stored / "checkpoint", self.scratch / "resumed")
        output = self.output(*words, "--epochs=3", "--output-dir=resumed", "--resume")
        self.assertIn("after step 3", output)
        np.testing.assert_allclose(self.losses("resumed"), self.losses("whole"), rtol=1e-5)

    def test_refuses_to_resume_another_run(self):
        self.call(*self.words("out", *ADAM))
        self.assert_refused("--batch-size", *self.words("out", *ADAM, "--resume", batch=8))
        other = ("--optimizer=sgd", "--learning-rate=1", "--resume")
        self.assert_refused("a checkpoint fits only", *self.words("out", *other))

    def test_stops_at_a_nan_and_keeps_the_last_good_checkpoint(self):
        self.call(*self.words("whole", *ADAM))
        spoiled = np.eye(10, dtype=np.float32)[9 - LABELS]
        spoiled[70] = np.nan
        words = self.words("out", *ADAM, "--checkpoint-every=3", labels=spoiled)
        self.assert_refused("step 5 is NaN.*last good checkpoint", *words)
        self.assertEqual(len(self.losses("out")), 4)
        self.assertIn("after step 3", self.output(*self.words("out", *ADAM, "--resume")))
        np.testing.assert_allclose(self.losses("out"), self.losses("whole"), rtol=1e-4)

    def test_ranks_share_each_batch_even_where_it_has_too_few_samples(self):
        flags = ("--optimizer=momentum", "--learning-rate=0.01", "--clip-norm=2", "--shuffle")
        flags += ("--mode=as-is",)  # Otherwise each rank has statistics of its own.
        self.call(*self.words("one", *flags, "--epochs=2", batch=37))
        for epochs in (1, 2):
            words = self.words("three", *flags, f"--epochs={epochs}", "--resume", batch=37)
            output = self.call_ranks(*[words] * 3).stdout
            self.assertEqual(output.count("The trained model"), 1)
        np.testing.assert_allclose(self.losses("three"), self.losses("one"), rtol=1e-4)

    def test_refuses_what_it_cannot_do(self):
        for pattern, flags, data in [
            ("needs --optimizer and --learning-rate", (), {}),
            ("--optimizer needs --learning-rate", ("--optimizer=sgd",), {}),
            ("takes sgd.*not 'lion'", ("--optimizer=lion", "--learning-rate=1"), {}),
            ("--nesterov needs --optimizer momentum", (*ADAM, "--nesterov"), {}),
            ("either --loss VAR or --label", (*ADAM, "--loss=x"), {}),
            ("matches no parameter", (*ADAM, "--freeze=absent*"), {}),
            ("nothing to train", (*ADAM, "--freeze=*"), {}),
            ("--offload needs a --device", (*ADAM, "--offload"), {}),
            ("--batch-size must", ADAM, {"batch": 0}),
            ("label has 7 samples, but image has 150", ADAM, {"labels": LABELS[:7]}),
            ("holds no samples", ADAM, {"images": IMAGES[:0], "labels": LABELS[:0]}),
            ("labels .* do not suit", ADAM, {"labels": LABELS.reshape(-1, 1, 1)}),
            ("OutOfRange|InvalidArgument", ADAM, {"labels": LABELS + 1}),
        ]:
            with self.subTest(pattern):
                self.assert_refused(pattern, *self.words("out", *flags, **data))
        self.assertFalse((self.scratch / "out/model.pdmodel").exists())
        self.assert_refused("would replace", *self.words(DIGITS, *ADAM))
