# The `skiff` command.
