"""The chapters' diagrams, as SVG. Each chapter has a module, and each diagram a function in it.

A function chooses its case and its layout. What follows from the case is asked of the project's own code.
"""
