import sys

import moderngl
import numpy as np
from shaders import CORNERS, FRAGMENT, VERTEX

backend = {"backend": "egl"} if sys.platform == "linux" else {}  # elsewhere there is only the system's own
context = moderngl.create_context(standalone=True, **backend)
context.sampler()
(framebuffer := context.simple_framebuffer((32, 32))).use()
framebuffer.clear()
corners = context.buffer(np.array(CORNERS, "f4").tobytes())
context.enable_direct(0x1234)  # a probe for a feature
context.vertex_array(context.program(VERTEX, FRAGMENT), corners, "corner").render()  # the draw
print(context.error, context.error, sum(framebuffer.read()))
