#version 330 core
// The article's vertex shader. It knows nothing of joints: its input is skinned already.
// Run by ports/skinning.py.
//
// In       position, normal and uv, found by name
// Uniform  mvp; normalMatrix: from the world to the eye's space
// Out      gl_Position; v_normal, in the eye's space; v_uv

in vec3 position;
in vec3 normal;
in vec2 uv;

uniform mat4 mvp;
uniform mat3 normalMatrix;

out vec3 v_normal;
out vec2 v_uv;

void main() {
    gl_Position = mvp * vec4(position, 1.0);
    v_normal = normalMatrix * normal;
    v_uv = uv;
}
