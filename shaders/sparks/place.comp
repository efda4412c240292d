#version 430 core
// Moves one emitter's newborn onto the skin, one invocation each. Run by ports/sparks.py, after
// particles_gpu/emit.comp. Its twin is in cpu_reference/sparks/twin.py.
//
// In, out  binding 0: the pool, with the newborn after the living
// In       binding 2, from system.glsl: the counters; binding 4: the body a moment away, and then now
//          binding 5: its triangles; binding 6: for each, a square of colours with `side` along an edge
// Uniform  seed; first_birth, end_birth: this emitter's; vertices: in one pose; triangle_count; side
//          lapse: the time between the two poses; inherit: the share of the skin's velocity that is kept
//          push: a speed along the normal; tint: how far the colour goes towards the skin's

#include "particles_gpu/random.glsl"
#include "particles_gpu/system.glsl"

layout(local_size_x = 64) in;

struct Skinned {
    vec3 position;
    vec3 normal;
};

struct Triangle {
    uvec3 corners;
    float area_so_far;  // its own and that of all before it, as a share of the whole
};

layout(std430, binding = 0) buffer Pool { Particle pool[]; };
layout(std430, binding = 4) readonly buffer Poses { Skinned poses[]; };
layout(std430, binding = 5) readonly buffer Triangles { Triangle triangles[]; };
layout(std430, binding = 6) readonly buffer Swatches { uint swatches[]; };

uniform uint first_birth, end_birth, vertices, triangle_count, side;
uniform float lapse, inherit, push, tint;

// Laid end to end, the triangles' areas cover 0 to 1. A binary search finds the one that covers `share`.
uint triangle_at(float share) {
    uint first = 0u, last = triangle_count - 1u;
    while (first < last) {
        uint middle = (first + last) / 2u;
        if (share < triangles[middle].area_so_far) {
            last = middle;
        } else {
            first = middle + 1u;
        }
    }
    return first;
}

void main() {
    // The same test as in emit.comp, on the same counters, so this finds just the births that it made.
    uint birth = first_birth + gl_GlobalInvocationID.x;
    if (birth >= end_birth || alive + birth >= capacity) {
        return;
    }
    Particle p = pool[alive + birth];
    vec4 u = uniforms(p.id, (end_part - first_part) * DRAWS);  // those of a generator after the last
    uint triangle = triangle_at(u.x);

    // A triangle widens away from a corner. Without the root, the sparks would crowd into that corner.
    float root = sqrt(u.y);
    vec3 weights = vec3(1.0 - root, root * (1.0 - u.z), root * u.z);
    p.position = vec3(0.0);
    for (int k = 0; k < 3; k++) {
        uint vertex = triangles[triangle].corners[k];
        Skinned before = poses[vertex], now = poses[vertices + vertex];
        p.position += weights[k] * now.position;
        p.velocity += weights[k] * (inherit * ((now.position - before.position) / lapse) + push * now.normal);
    }

    // The two random numbers that chose the point also choose its colour.
    uvec2 cell = uvec2(u.yz * float(side));
    vec4 surface = unpackUnorm4x8(swatches[(triangle * side + cell.x) * side + cell.y]);
    p.start_colour = vec4(mix(p.start_colour.rgb, surface.rgb, tint), p.start_colour.a * surface.a);
    p.end_colour.a *= surface.a;
    p.colour = p.start_colour;
    pool[alive + birth] = p;
}
