#version 330 core
// Works out how each particle looks, for billboard.geom. Run by ports/shared/billboards.py.
//
// In       locations 0 to 4: a particle's position, colour, time, size at birth and at death, and id
// Uniform  view, projection; pixels_per_unit: how tall one unit looks where w is 1; seed
//          turn, spin: the widest angle at birth, and the fastest change of it; tiles: columns and rows
//          softness: the share of its size in which it fades; depth_slope: depth per unit, where w is 1
// Out      gl_Position, in the eye's space; billboard

#include "particles_gpu/random.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 colour;
layout(location = 2) in vec4 time;  // life left, full life, age from 0 to 1, 1 / full life
layout(location = 3) in vec2 size;
layout(location = 4) in uint id;

uniform mat4 view, projection;
uniform float pixels_per_unit, turn, spin, softness, depth_slope;
uniform uvec2 tiles;

out Billboard {
    vec4 colour;  // premultiplied by its alpha
    float side, angle;
    float fade_depth;  // the difference of depths within which a surface behind it makes it fade
    flat uvec2 tile;
} billboard;

const uint LOOKS = 1000u;  // a place among the generators that none has

void main() {
    gl_Position = view * vec4(position, 1.0);
    float w = (projection * gl_Position).w;

    float alpha = clamp(colour.a, 0.0, 1.0);
    billboard.colour = vec4(max(alpha * colour.rgb, 0.0), alpha);

    billboard.side = mix(size.x, size.y, time.z);
    if (size.x < 0.0) {  // it was given no Size, so it is as many pixels wide as one of the article's points
        billboard.side = 2.0 * inversesqrt(0.1 * length(gl_Position.xyz)) * w / pixels_per_unit;
    }
    // A perspective crowds the far depths together: they change with distance as 1 / w squared.
    billboard.fade_depth = softness * billboard.side * depth_slope / (w * w);

    vec4 u = 2.0 * uniforms(id, LOOKS * DRAWS) - 1.0;
    billboard.angle = turn * u.x + spin * u.y * (time.y - time.x);
    billboard.tile = uvec2(id, id / tiles.x) % tiles;
}
