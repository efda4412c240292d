import sys

import glcontext
import numpy as np
import zengl
from shaders import CORNERS, FRAGMENT, VERTEX

backend = glcontext.get_backend_by_name("egl") if sys.platform == "linux" else glcontext.default_backend()
zengl.init(backend(glversion=330, mode="standalone"))
context = zengl.context()
image = context.image((32, 32), "rgba8unorm")
corners = zengl.bind(context.buffer(np.array(CORNERS, "f4")), "2f", 0)
pipeline = context.pipeline(
    vertex_shader=VERTEX,
    fragment_shader=FRAGMENT,
    framebuffer=[image],
    vertex_buffers=corners,
    vertex_count=3,
)
context.new_frame()
image.clear()
pipeline.render()  # the draw
context.end_frame()
print(sum(image.read()))
