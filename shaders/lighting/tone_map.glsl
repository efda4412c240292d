// Khronos' PBR Neutral tone mapping. It keeps a base colour as its artist chose it, and fits any brighter
// light below 1 without changing its hue.
//
// Gives  tone_mapped(radiance), still linear

const float F90 = 0.04;          // about what a non-metal's gloss adds to each channel
const float COMPRESSION = 0.76;  // up to here, nothing else changes
const float DESATURATION = 0.15;

vec3 tone_mapped(vec3 radiance) {
    // The gloss is taken out again. A parabola eases that in, so that no channel goes below zero.
    float least = min(min(radiance.r, radiance.g), min(radiance.b, 2.0 * F90));
    vec3 colour = radiance - (least - least * least / (4.0 * F90));

    // The brightest channel is pressed towards 1. The more it loses, the whiter the colour becomes.
    float peak = max(max(colour.r, colour.g), max(colour.b, COMPRESSION));
    float room = 1.0 - COMPRESSION;
    float new_peak = 1.0 - room * room / (peak + room - COMPRESSION);
    return mix(vec3(new_peak), colour * (new_peak / peak), 1.0 / (DESATURATION * (peak - new_peak) + 1.0));
}
