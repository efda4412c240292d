"""The machine: it runs one shader's SPIR-V on the CPU, and watches every value.

translation/ turns SPIR-V into a Program, in Python. execution/ runs a Program, in compiled code. Between
them stand the instructions (code.py), the Program itself (program.py) and what a value carries (marks.py).

docs/sanitizer.md gives the rules.
"""
