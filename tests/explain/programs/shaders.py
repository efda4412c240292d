"""The shaders of a block over a floor, with a shadow map, a floating-point target and a tone map."""

import glm
import numpy as np

SIZE, MAP = (160, 120), (64, 64)
DEPTH = "#version 330\nvoid main() {}"
CAST = """#version 330
layout(location = 0) in vec3 position;
uniform mat4 light;
void main() { gl_Position = light * vec4(position, 1.0); }"""
PLACE = """#version 330
layout(location = 0) in vec3 position;
uniform mat4 camera, light;
out vec3 in_light;
void main() {
    in_light = (light * vec4(position, 1.0)).xyz * 0.5 + 0.5;
    gl_Position = camera * vec4(position, 1.0);
}"""
LIT = """#version 330
in vec3 in_light;
uniform sampler2D shadows;
out vec4 radiance;
void main() {
    float sunlit = in_light.z - 0.02 < texture(shadows, in_light.xy).r ? 1.0 : 0.0;
    radiance = vec4(sunlit * 4.0 * vec3(in_light.xy, 0.3), 1.0);
}"""
COVER = """#version 330
out vec2 uv;
void main() {
    uv = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;
    gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);
}"""
TONE = """#version 330
in vec2 uv;
uniform sampler2D scene;
uniform float exposure;
out vec4 colour;
void main() {
    vec3 exposed = texture(scene, uv).rgb * exposure;
    colour = vec4(exposed / (1.0 + exposed), 1.0);
}"""

SQUARE = np.array([(-1, 0, 1), (1, 0, 1), (1, 0, -1), (-1, 0, 1), (1, 0, -1), (-1, 0, -1)])
VERTICES = np.concatenate([SQUARE * 2, SQUARE * 0.6 + (0, 1, 0)]).astype("f4")
LIGHT = np.array(glm.ortho(-3, 3, -3, 3, 1, 9) * glm.lookAt((2, 5, 1), (0, 0, 0), (0, 1, 0)), "f4")
CAMERA = np.array(glm.perspective(0.9, 4 / 3, 0.1, 30) * glm.lookAt((0, 4, 5), (0, 0, 0), (0, 1, 0)), "f4")
