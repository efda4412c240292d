// The records that the skin pass takes and gives, as std430 lays them out.
//
// In       binding 0: the mesh at rest; binding 1: every vertex's joints and weights, strongest first
// Uniform  vertices: in one member of the crowd

struct Rest {
    vec3 position;
    vec3 normal;
    uvec2 influence_range;  // the first, and one past the last
    uvec2 morph_range;
};

struct Influence {
    uint joint;
    float weight;
};

struct Skinned {
    vec3 position;
    vec3 normal;
};

layout(std430, binding = 0) readonly buffer Mesh { Rest mesh[]; };
layout(std430, binding = 1) readonly buffer Influences { Influence influences[]; };

uniform uint vertices;
