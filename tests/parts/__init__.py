"""The parts, as a program that is not ours would use them."""
