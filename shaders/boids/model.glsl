// A boid's model matrix: its nose along its velocity, and its back as near to up as that allows.
//
// Gives  model_of(position, velocity, scale)

// Standing still, a boid has no heading; flying straight up, it has no right-hand side.
vec3 unit_or(vec3 v, vec3 otherwise) {
    return dot(v, v) > 0.0 ? normalize(v) : otherwise;
}

mat4 model_of(vec3 position, vec3 velocity, float scale) {
    vec3 forward = unit_or(velocity, vec3(0.0, 0.0, 1.0));
    vec3 right = unit_or(vec3(forward.z, 0.0, -forward.x), vec3(1.0, 0.0, 0.0));  // world up x forward
    vec3 up = cross(forward, right);
    return mat4(mat4x3(scale * right, scale * up, scale * forward, position));
}
