import numpy as np
from shaders import CORNERS, FRAGMENT, VERTEX
from vispy import app, gloo

app.use_app("glfw")
canvas = app.Canvas(size=(64, 48), show=False)
canvas.set_current()
program = gloo.Program(VERTEX, FRAGMENT)
program["corner"] = np.array(CORNERS, "f4")
gloo.set_viewport(0, 0, 64, 48)
gloo.clear("black")
program.draw("triangles")  # the draw
print(gloo.read_pixels().sum())
