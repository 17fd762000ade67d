import json
import subprocess
import sys

from tests.support.command_test_case import ROOT, CommandTestCase


class RaceReportTest(CommandTestCase):
    def report(self, **models):
        race = {
            model: {
                engine: {"median_ms": ms, "first_answer_ms": 10 * ms, "peak_mb": 100 * ms}
                for engine, ms in times.items()
            }
            for model, times in models.items()
        }
        path = self.scratch / "race.json"
        path.write_text(json.dumps(race))
        command = [sys.executable, ROOT / "benchmarks/race_report.py", path]
        return subprocess.run(command, capture_output=True, text=True)

    def test_each_model_is_compared_with_the_best_peer_that_ran_it(self):
        lines = self.report(
            a={"paddle3-onednn": 8, "ort": 4, "skiff": 1}, b={"paddle3-onednn": 200, "skiff": 100}
        ).stdout.splitlines()
        self.assertIn("| `a` | 8.00 | 4.00 | 1.00 | 8.00 | 4.00 |", lines)
        self.assertIn("| `b` | 200 | fails | 100 | 2.00 | 2.00 |", lines)
        self.assertIn("| Geometric mean |  |  |  | **4.00** | **2.83** |", lines)
        self.assertIn("| `a` | 10.0 | 40.0 | 100 | 400 |", lines)

    def test_a_race_that_skiff_did_not_finish_is_refused(self):
        done = self.report(a={"ov": 1})
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("both Skiff and a peer for a", done.stderr)
