"""`glports exercise`: a gap is cut in a port or a shader, and what a student writes there is marked.

catalogue.py    the exercises, from a .toml file for each chapter
starter.py      cuts the gaps, and writes the student's folder
answer.py       puts the student's file into its port
marking.py      runs the ordinary check on that, in the port's scenes and those of edge_cases.py
feedback.py     says what is wrong. quoting.py adds the student's lines, with values from trace.py
pictures.py     puts the student's picture beside the right one
window.py       shows the file, and marks it at each save
"""
