// A glTF material's base colour, alpha mask and two sides, for a fragment shader.
//
// In       normal, in the eye's space; uv; colour; tex, on unit 0
// Uniform  factor; cutoff: the least alpha that is drawn
// Gives    albedo(), which may discard; facing(): the unit normal of the side that shows

in vec3 normal;
in vec2 uv;
in vec4 colour;

uniform sampler2D tex;
uniform vec4 factor;
uniform float cutoff;

vec3 albedo() {
    vec4 base = texture(tex, uv) * colour * factor;
    if (base.a < cutoff) {
        discard;
    }
    return base.rgb;
}

vec3 facing() {
    return normalize(gl_FrontFacing ? normal : -normal);
}
