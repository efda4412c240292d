// What all the passes of a substep share, as std430 lays it out.
//
// In, out  binding 0: each mass, on its way through the substep
// Uniform  count: of masses

layout(local_size_x = 64) in;

// The passes correct `move`, and leave `position` as it was. Gravity moves a mass by about a micrometre in a
// substep, and float32 would lose much of that if it were added to a position of a few metres.
// The layout is that of a Boid, so the boids' scatter.comp can sort these too.
struct Moving {
    vec3 position;
    float inverse_mass;  // 0 for a pin, which nothing can push
    vec3 move;
};

layout(std430, binding = 0) buffer Masses { Moving masses[]; };

uniform uint count;

// `precise` forbids the compiler to regroup this, which would add the moves to the positions after all.
vec3 way_between(Moving from, Moving to) {
    precise vec3 way = (to.position - from.position) + (to.move - from.move);
    return way;
}
