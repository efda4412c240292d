// A joint as dual-quaternion skinning takes it: a stretch, and then a rigid motion.
//
// In     binding 4: each member's joints, which the host has split into these records
// Gives  turned(r, v)

struct Joint {
    mat4x3 stretch;   // scale, shear and mirroring, which a quaternion cannot hold
    vec4 real, dual;  // the turn and the move. The scalar is w
};

layout(std430, row_major, binding = 4) readonly buffer Joints { Joint joints[]; };

// The vector v, rotated by the unit quaternion r.
vec3 turned(vec4 r, vec3 v) {
    return v + 2.0 * cross(r.xyz, cross(r.xyz, v) + r.w * v);
}
