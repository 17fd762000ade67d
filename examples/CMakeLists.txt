# Worked examples.
