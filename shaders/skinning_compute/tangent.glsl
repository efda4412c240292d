// A tangent through any linear map, even one that stretches or mirrors.
//
// Gives  carried_tangent(map, tangent): xyz of length 1, or 0 where the map has collapsed; and w, 1 or -1

vec4 carried_tangent(mat3 map, vec4 tangent) {
    // A tangent lies in the surface, so it goes by the matrix itself, where a normal needs its cofactors.
    vec3 along = map * tangent.xyz;
    // A mirror turns a cross product round. w turns the bitangent back.
    float side = dot(map[0], cross(map[1], map[2])) < 0.0 ? -tangent.w : tangent.w;
    return vec4(dot(along, along) > 0.0 ? normalize(along) : vec3(0.0), side);
}
