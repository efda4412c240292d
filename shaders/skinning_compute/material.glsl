// A glTF material's textures and factors, for a fragment shader. ports/shared/materials.py sets this up.
//
// In       normal and tangent, in the eye's space; uv and second_uv; colour, linear; the five textures
// Uniform  factor and emission, both linear; cutoff: the least alpha that is drawn; unlit; blended
//          metallic, roughness, normal_scale and occlusion_strength, as in glTF; uv_sets
// Gives    emitted(), linear; occlusion_roughness_metallic(): "ORM", as glTF packs them into a texture
//          facing(): the unit normal of the side that shows
//          base_colour(), linear. It may discard, so ask for it last: after that, a texture's level is undefined

#include "skinning_compute/options.glsl"
#include "skinning_compute/srgb.glsl"

in vec3 normal;
in vec4 tangent;
in vec2 uv, second_uv;
in vec4 colour;

// The first two have the format GL_SRGB8_ALPHA8, so they give linear numbers. The others hold no colours.
uniform sampler2D tex, emission_tex, metallic_roughness_tex, normal_tex, occlusion_tex;

uniform vec4 factor;
uniform vec3 emission;
uniform float cutoff, metallic, roughness, normal_scale, occlusion_strength;
uniform bool unlit, blended;
#ifdef NO_MAPS
const ivec4 uv_sets = ivec4(-1);
#else
uniform ivec4 uv_sets;  // for each texture after the first: 0 for uv, 1 for second_uv, or -1 if there is none
#endif

vec3 texel(sampler2D map, int uv_set) {
    if (uv_set < 0) {
        return vec3(1.0);
    }
    return texture(map, uv_set == 0 ? uv : second_uv).rgb;
}

vec4 base_colour() {
    vec4 base = texture(tex, uv) * colour * factor;
    if (base.a < cutoff) {
        discard;
    }
    return base;
}

vec3 emitted() {
    return texel(emission_tex, uv_sets.x) * emission;
}

vec3 occlusion_roughness_metallic() {
    float occlusion = 1.0;
    if (uv_sets.w >= 0) {
        occlusion = mix(1.0, texel(occlusion_tex, uv_sets.w).r, occlusion_strength);
    }
    return vec3(occlusion, texel(metallic_roughness_tex, uv_sets.y).gb * vec2(roughness, metallic));
}

vec3 facing() {
    vec3 N = normal;
    if (uv_sets.z >= 0) {
        // The map's red leans the normal along the tangent, and its green along the bitangent. Where the
        // texture is a mirror image, w is -1. As the baker had them, the three are not normalised again.
        vec3 bitangent = cross(normal, tangent.xyz) * tangent.w;
        vec3 lean = 2.0 * texel(normal_tex, uv_sets.z) - 1.0;
        N = normal_scale * (lean.x * tangent.xyz + lean.y * bitangent) + lean.z * normal;
    }
    if (N == vec3(0.0)) {  // where a joint or a cloth has collapsed. Any direction is better than NaN
        return vec3(0.0, 0.0, 1.0);
    }
    return normalize(gl_FrontFacing ? N : -N);
}
