from tests.support.command_test_case import CommandTestCase


class TensorParallelTest(CommandTestCase):
    executable = "tensor_parallel"

    def assert_matches(self, output, columns):
        self.assertIn(f"Rank 0 holds float32[32, {columns}]", output)
        # The outputs reach about 30.
        self.assertLess(float(output.split()[-1]), 1e-4)

    def test_one_process_holds_all_the_weights(self):
        self.assert_matches(self.output(), columns=101)

    def test_sharded_weights_give_the_unsharded_result(self):
        for ranks, link, columns in [(2, "shm", 51), (3, "tcp", 34), (4, "shm", 51)]:
            with self.subTest(ranks=ranks):
                self.assert_matches(self.call_ranks(*[[]] * ranks, link=link).stdout, columns)
