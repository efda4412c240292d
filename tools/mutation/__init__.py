"""The test of the tests: plant a bug in a shader, run the ordinary check, and see whether it fails."""
