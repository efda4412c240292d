"""Code that only exported programs run.

main.py is added to the foot of an exported port. The others take the place of modules of glports that do
far more than a stand-alone program needs.
"""
