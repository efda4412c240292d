// A ball, for Shadertoy. Outside it, the root's argument is negative on purpose: see docs/sanitizer.md.
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 p = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    float height = sqrt(1.0 - dot(p, p));
    fragColor = vec4(height * vec3(1.0, 0.6, 0.2), 1.0);
}
