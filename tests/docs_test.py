import textwrap

from tests.support.command_test_case import ROOT, CommandTestCase


class DocsTest(CommandTestCase):
    def test_the_reference_of_operators_is_current(self):
        is_current = (ROOT / "docs/operators.md").read_text() == self.output("ops", "--markdown")
        self.assertTrue(is_current, "docs/operators.md is stale: run ./dev docs")

    def test_the_eager_example_is_the_one_that_a_test_runs(self):
        example = (ROOT / "docs/eager.md").read_text().split("```cpp\n")[1].split("```")[0]
        self.assertIn(
            textwrap.indent(example, "  "), (ROOT / "tests/phi/api/tensor_test.cc").read_text()
        )
