#version 430 core
// Gives the boids of each cell ranks that do not depend on the order that the atomics took.
// Run by ports/boids_grid.py, variant `repeatable_grid`, between two runs of scatter.comp.
//
// In       binding 3: where each cell starts; binding 4: each boid's cell; binding 6: the boid in each slot
// Uniform  share: the most boids that one loop may look at. A fuller cell keeps the ranks that it has
// Out      binding 4: each boid's rank

#include "boids_grid/boid.glsl"

layout(std430, binding = 3) readonly buffer Starts { uint starts[]; };
layout(std430, binding = 4) buffer Places { uvec2 places[]; };
layout(std430, binding = 6) readonly buffer Order { uint order[]; };

uniform uint share;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) {
        return;
    }
    uint first = starts[places[i].x], end = starts[places[i].x + 1u];
    if (end - first > share) {
        return;
    }
    // Any fixed order would do. Atomics tend to put the lowest number first, so this one puts it last,
    // and the check can tell that the pass has run.
    uint rank = 0u;
    for (uint slot = first; slot < end; slot++) {
        rank += uint(order[slot] > i);
    }
    places[i].y = rank;
}
