// Two helpers for colliders.glsl and the cloth.
//
// Gives  unit(v), which leaves a zero as it is, where normalize() is undefined; no_longer_than(v, most)

vec3 unit(vec3 v) {
    return v == vec3(0.0) ? v : normalize(v);
}

vec3 no_longer_than(vec3 v, float most) {
    return length(v) > most ? most * normalize(v) : v;
}
