#version 450 core
// Fills the G-buffer: all that a light needs to know of the nearest surface.
// Run by ports/skinning_deferred.py.
//
// In   eye; those of material.glsl
// Out  attachments 0 to 3: position and unit normal, both in the eye's space; albedo; and emission.
//      Their alphas hold occlusion, roughness, metalness, and 0 where light has no effect.
//      The two colours are encoded, or they would band in the dark

#include "skinning_compute/material.glsl"

in vec3 eye;

layout(location = 0) out vec4 g_position;
layout(location = 1) out vec4 g_normal;  // into a float texture: bytes would clamp away every minus sign
layout(location = 2) out vec4 g_albedo;
layout(location = 3) out vec4 g_emission;

void main() {
    vec3 orm = occlusion_roughness_metallic();
    g_position = vec4(eye, orm.r);
    g_normal = vec4(facing(), orm.g);
    g_emission = vec4(encoded(emitted()), float(!unlit));
    g_albedo = vec4(encoded(base_colour().rgb), orm.b);
}
