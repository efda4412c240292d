// What the three passes of ports/particles_gpu.py share, as std430 lays it out.
//
// In  binding 2: the counters; binding 3: this step's effect, a row for each generator and updater

#include "particles_gpu/options.glsl"

struct Particle {
    vec3 position;
    uint id;  // its number in the order of birth. Its slot changes from step to step
    vec3 velocity;
    vec4 colour, start_colour, end_colour;
    vec4 time;  // life left, full life, age from 0 to 1, 1 / full life
#ifdef HAS_SIZE
    vec2 size;  // at birth and at death
#endif
};

// A generator or an updater. What a to d mean depends on its kind: they are its fields in
// cpu_reference/particles/effects.py, in order, and the code for each kind names them.
struct Part {
    vec4 a, b, c, d;
    uint kind;
};

layout(std430, binding = 2) buffer Counters {
    uint alive, instances, first_vertex, first_instance;  // the command for the draw
    uint groups_x, groups_y, groups_z;                    // the command for update.comp
    uint to_update;  // the living and this step's newborn
    uint born;  // since the start, and so the next id
};

layout(std430, binding = 3) readonly buffer Effect { Part parts[]; };

uniform uint capacity;  // of a pool, in particles
uniform uint first_part, end_part;  // the rows of this emitter, or of the updaters
