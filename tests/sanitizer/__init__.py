"""Tests of the sanitizer: shaders that are wrong by luck, right ones that look wrong, and the whole language."""
