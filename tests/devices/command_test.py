"""--plugin, --device, --no-fallback and `inspect --plan`."""

import json
from pathlib import Path

import numpy as np

from tests.support.command_test_case import BIN, CommandTestCase, op, var


def plugin(name: str) -> str:
    return f"--plugin={BIN.parent / 'lib/tests' / name}.so"


class DeviceCommandTest(CommandTestCase):
    def chain(self, *types: str, **attributes: int) -> Path:
        names = ["x", *(f"v{i}" for i in range(len(types) - 1)), "out"]
        steps = [
            op(each, {"X": names[i]}, {"Out": names[i + 1]}, **attributes)
            for i, each in enumerate(types)
        ]
        return self.model(["x"], ["out"], [*map(var, names), *steps])

    def result(self, model: Path, x: np.ndarray, *flags: str) -> np.ndarray:
        self.call("run", model, self.input("x", x), "--output-dir=out", *flags)
        return np.load(next((self.scratch / "out").iterdir()))

    def test_a_plugin_serves_the_xpu_place(self) -> None:
        x = np.float32([-1, 0.5, 2])
        got = self.result(self.chain("relu", "tanh", "relu"), x, plugin("xpu"), "--device=xpu:1")
        np.testing.assert_allclose(got, np.tanh(np.maximum(x, 0)), rtol=1e-5)

    def test_the_plan_shows_steps_keys_and_copies(self) -> None:
        model = self.chain("relu", "tanh")
        plan = self.output("inspect", model, "--plan", plugin("xpu"), "--device=xpu")
        self.assertRegex(
            plan,
            r"(?s)Steps: 4, of which 2 are copies.*cpu -> xpu:0 +memcpy_h2d"
            r".*xpu:0 +relu +\(XPU, ALL_LAYOUT, float32\).*xpu:0 -> cpu +memcpy_d2h"
            r".*cpu +tanh +\(CPU.*\[the device has no kernel for it\]",
        )

    def test_a_profile_has_a_track_for_each_lane(self) -> None:
        flags = [plugin("xpu"), "--device=xpu", "--shape=x=4", "--seconds=0", "--trace=trace.json"]
        self.output("profile", self.chain("relu", "tanh"), *flags)
        events = json.loads((self.scratch / "trace.json").read_text())["traceEvents"]
        tracks = {each["tid"]: each["args"]["name"] for each in events if each["ph"] == "M"}
        steps = [(each["name"], tracks[each["tid"]]) for each in events if "step" in each["args"]]
        run = [("memcpy_h2d", "copy in"), ("relu", "device"), ("memcpy_d2h", "copy out")]
        self.assertEqual(steps, 4 * [*run, ("tanh", "host")])

    def test_no_fallback_names_the_operators(self) -> None:
        model = self.chain("exp", "relu", "tanh")
        flags = [self.input("x", np.float32([1])), plugin("xpu"), "--device=xpu", "--no-fallback"]
        self.assert_refused("no kernel for .exp .float32., tanh", "run", model, *flags)

    def test_a_device_that_is_not_there_is_refused_with_the_reason(self) -> None:
        command = ["run", self.chain("relu"), self.input("x", np.float32([1]))]
        for pattern, *flags in [
            ("the XPU place needs a device plug-in", "--device=xpu"),
            ("no device called nonsense", "--device=nonsense"),
            ("is no name of a device", "--device=../xpu"),
            ("the host is only `cpu`", "--device=cpu:1"),
            ("no device xpu:2", "--device=xpu:2", plugin("xpu")),
            ("no stub device: its driver is not installed", "--device=stub", plugin("driverless")),
            ("cannot load the plug-in", plugin("absent")),
        ]:
            with self.subTest(flags):
                self.assert_refused(pattern, *command, *flags)

    def test_a_copy_to_a_custom_device_needs_one(self) -> None:
        command = ["inspect", self.chain("memcpy", dst_place_type=4), "--plan"]
        self.assert_refused("Unimplemented.*no plug-in with a custom device", *command)

    def test_a_plugin_that_adds_an_operator_may_link_a_devices_plugin(self) -> None:
        model, x = self.chain("duplicate"), np.float32([1, 2])
        for order in (["extension"], ["driverless", "extension"], ["extension", "driverless"]):
            with self.subTest(order):
                np.testing.assert_array_equal(self.result(model, x, *map(plugin, order)), x)
