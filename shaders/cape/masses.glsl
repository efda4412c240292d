// What hold.comp and drape.comp share: one invocation a mass, and a vertex as the skin pass lays it out.
//
// Uniform  count: of masses

layout(local_size_x = 64) in;

struct Skinned {
    vec3 position;
    vec3 normal;
};

uniform uint count;
