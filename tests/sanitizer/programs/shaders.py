"""The one planted fault that each of these programs draws with. The argument `mended` takes it out."""

import sys

VERTEX = """#version 330
in vec2 corner;
out vec2 place;
void main() {
    place = corner;
    gl_Position = vec4(corner, 0.0, 1.0);
}"""
FRAGMENT = """#version 330
in vec2 place;
out vec4 colour;
void main() {
    float light = sqrt(place.x);  // the fault
    colour = vec4(light, 0.5, 0.25, 1.0);
}"""
if "mended" in sys.argv:
    FRAGMENT = FRAGMENT.replace("(place.x)", "(abs(place.x))")
CORNERS = [(-0.9, -0.8), (0.8, -0.7), (0.1, 0.9)]
