// Random numbers for a newborn. Their twin is `uniforms` in cpu_reference/particles/twin.py.
//
// Uniform  seed
// Gives    uniforms(id, first_draw); DRAWS

uniform uint seed;

const uint DRAWS = 8u;  // set aside for each generator

// Chris Wellons' lowbias32 hash.
uvec4 hashed(uvec4 x) {
    x = (x ^ x >> 16) * 0x7FEB352Du;
    x = (x ^ x >> 15) * 0x846CA68Bu;
    return x ^ x >> 16;
}

// Four numbers from [0, 1). They depend on the id and never on the slot, which is a matter of chance.
vec4 uniforms(uint id, uint first_draw) {
    uvec4 streams = hashed(hashed(uvec4(seed)) + first_draw + uvec4(0, 1, 2, 3));
    return vec4(hashed(id + streams) >> 8) / 16777216.0;
}
