// White light from all round, from the sun, and from the eye. Together they come to about 1, so a
// surface that faces them shows its own colour. The twin is cpu_reference/skinning_compute/shading.py.
//
// In       shadow_map, on unit 5: the depth of what the sun sees first
// Uniform  sun: the direction to it, in the eye's space; shadows: whether the map is used
//          to_shadow_map: from the eye's space to the map's coordinates and depth; lift: a texel or two
// Gives    daylight(position, normal): how much falls on a point in the eye's space

uniform sampler2DShadow shadow_map;

uniform vec3 sun;
uniform bool shadows;
uniform mat4 to_shadow_map;
uniform float lift;

const float AMBIENT = 0.2, SUN = 0.56, FILL = 0.26;

float sunshine(vec3 position, vec3 normal) {
    if (!shadows) {
        return 1.0;
    }
    // A texel has one depth for a whole patch of a slope, so half of the patch would shade itself.
    // Asking about a point just off the surface cures that.
    vec4 lifted = vec4(position + lift * (normal + sun), 1.0);
    // A shadow sampler compares z with the four nearest texels, and blends the four answers.
    return texture(shadow_map, (to_shadow_map * lifted).xyz);
}

float daylight(vec3 position, vec3 normal) {
    return AMBIENT + SUN * max(dot(normal, sun), 0.0) * sunshine(position, normal) + FILL * max(normal.z, 0.0);
}
