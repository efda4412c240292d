#version 450 core
// Morphs, then dual-quaternion skinning (Kavan and others, 2008). Run by ports/skinning_compute.py.
//
// In   those of morph.glsl and joint.glsl
// Out  binding 5: each member's vertices, in the world

#include "skinning_compute/joint.glsl"
#include "skinning_compute/morph.glsl"

void main() {
    uint vertex = gl_GlobalInvocationID.x, member = gl_GlobalInvocationID.y;
    if (vertex >= vertices) {
        return;
    }
    Rest rest = morphed(vertex, member);

    vec4 strongest = joints[member * joint_count + influences[rest.influence_range.x].joint].real;
    mat4x3 stretch = mat4x3(0.0);
    vec4 r = vec4(0.0), d = vec4(0.0);
    for (uint k = rest.influence_range.x; k < rest.influence_range.y; k++) {
        Joint joint = joints[member * joint_count + influences[k].joint];
        float weight = influences[k].weight;
        stretch += weight * joint.stretch;
        // q and -q are one turn. Take the one on the strongest joint's side, or the blend goes the long way.
        if (dot(joint.real, strongest) < 0.0) {
            weight = -weight;
        }
        r += weight * joint.real;
        d += weight * joint.dual;
    }
    // Scaled back to length 1, the blend is again a rigid motion. So nothing shrinks.
    d /= length(r);
    r /= length(r);

    vec3 move = 2.0 * (r.w * d.xyz - d.w * r.xyz + cross(r.xyz, d.xyz));
    vec3 position = turned(r, stretch * vec4(rest.position, 1.0)) + move;
    skinned[member * vertices + vertex] = Skinned(position, turned(r, carried(mat3(stretch), rest.normal)));
}
