#version 430 core
// The body's hold on the cape, one invocation a mass. Run by ports/cape.py before each step of the cloth.
// Its twin, with the same names in the same order, is cpu_reference/cape/twin.py.
//
// In, out  binding 0: positions, with w left alone; binding 1: velocities; binding 2: targets, and leeway in w
// In       binding 3: the body at the step's end; binding 4: a Pin for each mass of the collar
//          binding 5: each mass at rest, with its radius in w; those of colliders.glsl
// Uniform  columns: the first so many masses are the collar; lift: of a pin above the skin
//          carry: the jump that the body makes when its clip starts again; clearance: as in settle.comp

#include "cape/masses.glsl"
#include "colliders/colliders.glsl"

// A point in a triangle of the skin.
struct Pin {
    uvec3 corners;
    vec3 weights;
};

layout(std430, binding = 0) buffer Positions { vec4 positions[]; };
layout(std430, binding = 1) buffer Velocities { vec3 velocities[]; };
layout(std430, binding = 2) buffer Targets { vec4 targets[]; };
layout(std430, binding = 3) readonly buffer Pose { Skinned pose[]; };
layout(std430, binding = 4) readonly buffer Pins { Pin pins[]; };
layout(std430, binding = 5) readonly buffer Spheres { vec4 spheres[]; };

uniform uint columns;
uniform float lift, clearance;
uniform mat4x3 carry;

const float FADE = 0.25;  // of the leeway, for each unit of cloth from the collar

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
    if (i >= count) {
        return;
    }
    // The whole cape jumps with the body, and keeps its motion. Otherwise the jump would whip it.
    positions[i].xyz = carry * vec4(positions[i].xyz, 1.0);
    velocities[i] = mat3(carry) * velocities[i];
    uint column = i % columns;
    vec3 pin = pin_on(pins[column]);
    targets[i].xyz = i < columns ? pin : carry * vec4(targets[i].xyz, 1.0);

    // A collider is looser than the skin, and a head may nod right over the collar. That would crush the
    // cloth against its pins, so near them it may sink in almost as far as they have.
    float margin = clearance * spheres[i].w - FADE * distance(spheres[i].xyz, spheres[column].xyz);
    float leeway = 0.0;
    for (int k = 0; k < collider_count; k++) {
        leeway = max(leeway, margin - surface_of(k, pin).gap);
    }
    targets[i].w = leeway;
}
