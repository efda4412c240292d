#version 430 core
// The body's hold on the cape, one invocation a mass. Run by ports/cape.py before each step of the cloth.
// Its twin, with the same names in the same order, is cpu_reference/cape/twin.py.
//
// In, out  binding 0: positions, with w left alone; binding 1: velocities; binding 2: the pins' targets
// In       binding 3: the body at the step's end; binding 4: a Pin for each mass of the collar
// Uniform  columns: the first so many masses are the collar; lift: of a pin above the skin
//          carry: the jump that the body makes when its clip starts again

#include "cape/masses.glsl"

// A point in a triangle of the skin.
struct Pin {
    uvec3 corners;
    vec3 weights;
};

layout(std430, binding = 0) buffer Positions { vec4 positions[]; };
layout(std430, binding = 1) buffer Velocities { vec3 velocities[]; };
layout(std430, binding = 2) buffer Targets { vec3 targets[]; };
layout(std430, binding = 3) readonly buffer Pose { Skinned pose[]; };
layout(std430, binding = 4) readonly buffer Pins { Pin pins[]; };

uniform uint columns;
uniform float lift;
uniform mat4x3 carry;

vec3 pin_on(Pin pin) {
    vec3 place = vec3(0.0);
    for (int k = 0; k < 3; k++) {
        Skinned corner = pose[pin.corners[k]];
        place += pin.weights[k] * (corner.position + lift * corner.normal);
    }
    return place;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        // The whole cape jumps with the body, and keeps its motion. Otherwise the jump would whip it.
        positions[i].xyz = carry * vec4(positions[i].xyz, 1.0);
        velocities[i] = mat3(carry) * velocities[i];
        targets[i] = i < columns ? pin_on(pins[i]) : carry * vec4(targets[i], 1.0);
    }
}
