// A normal through any linear map, even one that stretches or mirrors.
//
// Gives  carried(blend, normal): of length 1, or 0 where the map has collapsed

vec3 carried(mat3 blend, vec3 normal) {
    vec3 x = blend[0], y = blend[1], z = blend[2];
    // Under uneven scale a normal needs the inverse transpose. These cofactors are that matrix times the
    // determinant, with no division. The `if` removes the determinant's sign, and normalize() its size.
    vec3 turned = mat3(cross(y, z), cross(z, x), cross(x, y)) * normal;
    if (dot(x, cross(y, z)) < 0.0) {
        turned = -turned;
    }
    // Animators hide a part by scaling it to nothing, and normalize(vec3(0)) is undefined.
    return dot(turned, turned) > 0.0 ? normalize(turned) : vec3(0.0);
}
