#version 430 core
// XPBD's one rule: move two masses to the distance that they should have. One invocation a constraint, and
// one dispatch a colour. No two constraints of a colour share a mass, so they write in place, with no atomics.
// Run by ports/cloth_xpbd.py. Its twin is `project` in cpu_reference/cloth_xpbd/twin.py.
//
// In       binding 2: the constraints
// Uniform  first, end: those of this colour; stretch_softness, bend_softness: each compliance, over dt squared
// In, out  binding 0: the masses' moves

#include "cloth_xpbd/moving.glsl"
#include "colliders/vectors.glsl"

struct Constraint {
    uvec2 ends;
    float span;  // at rest
    uint bends;  // 1 if it joins the far corners of two triangles, and 0 along an edge
};

layout(std430, binding = 2) readonly buffer Constraints { Constraint constraints[]; };

uniform uint first, end;
uniform float stretch_softness, bend_softness;

void main() {
    uint n = first + gl_GlobalInvocationID.x;
    if (n >= end) {
        return;
    }
    Constraint constraint = constraints[n];
    Moving a = masses[constraint.ends.x], b = masses[constraint.ends.y];
    // With one pass a substep, the Lagrange multiplier always starts from 0, so it need not be kept.
    float softness = bool(constraint.bends) ? bend_softness : stretch_softness;
    float yielding = a.inverse_mass + b.inverse_mass;
    if (yielding > 0.0) {
        vec3 way = way_between(a, b);
        vec3 pull = (length(way) - constraint.span) / (yielding + softness) * unit(way);
        masses[constraint.ends.x].move += a.inverse_mass * pull;
        masses[constraint.ends.y].move -= b.inverse_mass * pull;
    }
}
