#version 330 core
// Brings the particles' light, which has no limit, below 1. Run by ports/shared/layer.py, which lays the
// result over the picture. Its twin is `rolled_off` in cpu_reference/particles/billboards.py.
//
// In   layer, on unit 0: colours that are premultiplied by alpha
// Out  the same, rolled off

uniform sampler2D layer;

out vec4 fragment;

// Up to the knee a value stays as it is. From there it bends smoothly towards 1, which it never reaches.
vec4 bent(vec4 value, float knee) {
    float room = 1.0 - knee;
    return min(value, knee) + room * (1.0 - inversesqrt(1.0 + 2.0 * max(value - knee, 0.0) / room));
}

void main() {
    vec4 light = texelFetch(layer, ivec2(gl_FragCoord.xy), 0);
    // A colour that is no brighter than its alpha is paint, and not a glow. So smoke keeps its colour.
    float knee = clamp(light.a, 0.7, 0.999);
    float peak = max(max(light.r, light.g), max(light.b, knee));
    vec4 rolled = bent(vec4(light.rgb, peak), knee);
    // Bending each channel by itself makes dense light paler, as film does, and in the end white. Scaling
    // all three as the brightest is scaled keeps the hue, and looks flat. This is some of each.
    fragment = vec4(mix(rolled.rgb, light.rgb * (rolled.a / peak), 0.4), light.a);
}
