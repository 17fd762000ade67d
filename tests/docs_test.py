from tests.support.command_test_case import ROOT, CommandTestCase


class DocsTest(CommandTestCase):
    def test_the_reference_of_operators_is_current(self):
        is_current = (ROOT / "docs/operators.md").read_text() == self.output("ops", "--markdown")
        self.assertTrue(is_current, "docs/operators.md is stale: run ./dev docs")
