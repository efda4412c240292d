// The records that the passes share, as std430 lays them out, and the size of their groups.
//
// Uniform  count: of boids. A buffer may be longer, so go by this and not by .length()

layout(local_size_x = 256) in;

struct Boid {
    vec3 position;
    uint neighbours;  // that it saw in its last step. It would be padding otherwise
    vec3 velocity;
};

// What a boid has gathered from its neighbours so far.
struct Sums {
    vec3 together;  // the ways to them
    uint neighbours;
    vec3 along;     // their velocities
    vec3 apart;     // the ways to those too close, longer for the closer
};

uniform uint count;
