from typing import TYPE_CHECKING


class SubsetOfPaddle:
    """Says whose class this is when a client asks for one of Paddle's methods that it lacks."""

    if not TYPE_CHECKING:  # Or a type checker would accept any name.

        def __getattr__(self, name):
            raise AttributeError(
                f"Skiff's {type(self).__name__} has no attribute '{name}': it provides only a part "
                "of Paddle Inference"
            )
