#version 450 core
// Fills the G-buffer: all that a light needs to know of the nearest surface.
// Run by ports/skinning_deferred.py.
//
// In   eye; those of material.glsl
// Out  attachments 0 to 2: position and unit normal, both in the eye's space, and albedo

#include "skinning_compute/material.glsl"

in vec3 eye;

layout(location = 0) out vec3 g_position;
layout(location = 1) out vec3 g_normal;  // into a float texture: bytes would clamp away every minus sign
layout(location = 2) out vec3 g_albedo;

void main() {
    g_position = eye;
    g_normal = facing();
    g_albedo = albedo();
}
