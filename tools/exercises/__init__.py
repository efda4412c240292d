"""`glports exercise`: a gap is cut in a port or a shader, and what a student writes there is marked.

catalogue.py    the exercises, from a .toml file for each chapter
starter.py      cuts the gaps, and writes the student's folder
answer.py       puts the student's file into its port
marking.py      runs the ordinary check on that
feedback.py     says what is wrong, with the values from trace.py and the picture from pictures.py
window.py       shows the file, and marks it at each save
"""
