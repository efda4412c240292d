#version 430 core
// Writes each mass into the skin pass's result as a vertex, so that the cape is drawn as a part of the model.
// Run by ports/cape.py. Its twin is in cpu_reference/cape/twin.py.
//
// In       those of normal.glsl
// Uniform  first_vertex: of the cape, which comes after the body's
// Out      binding 0: a position and a normal for each mass, and nothing else

#include "cape/masses.glsl"
#include "cloth_xpbd/normal.glsl"

layout(std430, binding = 0) writeonly buffer Result { Skinned skinned[]; };

uniform uint first_vertex;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        skinned[first_vertex + i] = Skinned(positions[i].xyz, normal_at(i));
    }
}
