// What tangents.comp wrote, for a vertex shader.
//
// In       tangents, a buffer texture on unit 11
// Uniform  has_tangents: whether there are any to fetch
// Gives    skinned_tangent(index)

#include "skinning_compute/options.glsl"

layout(binding = 11) uniform samplerBuffer tangents;

#ifdef NO_MAPS
const bool has_tangents = false;
#else
uniform bool has_tangents;
#endif

vec4 skinned_tangent(int index) {
    if (!has_tangents) {
        return vec4(0.0);
    }
    return texelFetch(tangents, index);
}
