// What tangents.comp wrote, for a vertex shader.
//
// In       tangents, a buffer texture on unit 11
// Uniform  has_tangents: whether there are any to fetch
// Gives    skinned_tangent(index)

layout(binding = 11) uniform samplerBuffer tangents;

uniform bool has_tangents;

vec4 skinned_tangent(int index) {
    if (!has_tangents) {
        return vec4(0.0);
    }
    return texelFetch(tangents, index);
}
