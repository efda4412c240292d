// What hold.comp and drape.comp share: one invocation a mass, and a vertex as the skin pass lays it out.
//
// Uniform  shape: the cloth's columns and rows. Mass n is in column n % columns, and row 0 is the collar

layout(local_size_x = 64) in;

struct Skinned {
    vec3 position;
    vec3 normal;
};

uniform ivec2 shape;
