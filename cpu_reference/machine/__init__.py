"""The sanitizer's machine: it runs a shader's SPIR-V on the CPU, and watches every value.

Translation, in Python:  spirv -> translate (variables, pointers, builtins, images) -> assemble -> a Program
Execution, in numba:     execute -> interpreter (branching, arithmetic, indexing, memory, shadow, sampling)

docs/sanitizer.md gives the rules.
"""
