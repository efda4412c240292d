#version 450 core
// Fills the shadow map, which has a depth and no colour. Run through ports/shared/daylight.py.
//
// In   those of material.glsl
// Out  nothing. The sun shines through what the alpha mask discards

#include "skinning_compute/material.glsl"

void main() {
    base_colour();
}
