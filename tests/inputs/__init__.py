"""Tests of the arithmetic that a port and its twin both take as given, and that the check so cannot judge.

Each expected value is worked out by hand or by another method. The tests take no fixtures, because
test_planted_bugs.py calls them again and again, with one bug after another in the code that they test.
"""
