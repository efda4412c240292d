// Whether the sun reaches a point. ports/shared/shadows.py sets this up.
//
// In       shadow_map, on unit 5: the depth of what the sun sees first
// Uniform  sun: the direction to it, in the eye's space; shadows: whether the map is used
//          to_shadow_map: from the eye's space to the map's coordinates and depth; lift: a texel or two
// Gives    sunshine(position, normal): 1 in the sun, and 0 in a shadow. Both are in the eye's space

uniform sampler2DShadow shadow_map;

uniform vec3 sun;
uniform bool shadows;
uniform mat4 to_shadow_map;
uniform float lift;

float sunshine(vec3 position, vec3 normal) {
    if (!shadows) {
        return 1.0;
    }
    // A texel has one depth for a whole patch of a slope, so half of the patch would shade itself.
    // Asking about a point just off the surface cures that.
    vec4 lifted = vec4(position + lift * (normal + sun), 1.0);
    vec3 in_map = (to_shadow_map * lifted).xyz;
    // A shadow sampler compares z with the four nearest texels, and blends the four answers. An empty texel
    // holds 1, so a point past the far plane would be in the shadow of nothing.
    return texture(shadow_map, vec3(in_map.xy, min(in_map.z, 1.0)));
}
