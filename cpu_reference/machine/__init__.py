"""The sanitizer's machine: it runs a shader's SPIR-V on the CPU, and watches every value.

Translation, in Python:  spirv -> translate (variables, pointers, builtins, images) -> assemble -> a Program
Execution, in numba:     execute -> interpreter (arithmetic, memory, sampling) -> an Outcome

docs/sanitizer.md gives the rules.
"""
