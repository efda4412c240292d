#version 330 core
// The article's textured diffuse shader. Run by ports/skinning.py.
//
// In       v_normal, v_uv; tex, on unit 0
// Uniform  diffuseColor; lightDirection: towards the light, in the eye's space
// Out      the texel, with its RGB scaled by diffuseColor and by how squarely the light falls

in vec3 v_normal;
in vec2 v_uv;

uniform sampler2D tex;
uniform vec3 diffuseColor;
uniform vec3 lightDirection;

out vec4 fragment;

void main() {
    // Interpolation shortens a normal. The article leaves it so, which dims the middle of a triangle.
    float lit = max(0.0, dot(normalize(v_normal), lightDirection));
    fragment = texture(tex, v_uv) * vec4(diffuseColor * lit, 1.0);
}
