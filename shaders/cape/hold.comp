#version 430 core
// The body's hold on the cape, one invocation a mass. Run by ports/cape.py after each of the cloth's
// substeps. Its twin, with the same names in the same order, is cpu_reference/cape/twin.py.
//
// In, out  bindings 0 and 1: position with mass in w, and previous position
// In       binding 2: the body at the step's start, and then at its end; binding 3: a Pin for each column
//          binding 4: the capsules
// Uniform  shape; vertices: in one pose; share: how far this substep is from the first pose to the second
//          lift: of a pin above the skin; tether: how much further from its pin each row may get
//          furthest: that a mass may move in a substep; carry: the body's jump since the last substep

#include "cape/masses.glsl"

// A point in a triangle of the skin.
struct Pin {
    uvec3 corners;
    vec3 weights;
};

// All points within `radius` of a line that runs for `span` from `start`.
struct Capsule {
    vec3 start;
    float radius;
    vec3 direction;
    float span;
};

layout(std430, binding = 0) buffer Positions { vec4 positions[]; };
layout(std430, binding = 1) buffer PreviousPositions { vec3 previous_positions[]; };
layout(std430, binding = 2) readonly buffer Poses { Skinned poses[]; };
layout(std430, binding = 3) readonly buffer Pins { Pin pins[]; };
layout(std430, binding = 4) readonly buffer Capsules { Capsule capsules[]; };

uniform uint vertices;
uniform float share, lift, tether, furthest;
uniform mat4x3 carry;

vec3 pin_on(Pin pin, uint first_vertex) {
    vec3 place = vec3(0.0);
    for (int k = 0; k < 3; k++) {
        Skinned corner = poses[first_vertex + pin.corners[k]];
        place += pin.weights[k] * (corner.position + lift * corner.normal);
    }
    return place;
}

// The point, pulled in to `reach` from the centre if it is further off.
vec3 within(vec3 point, vec3 centre, float reach) {
    return distance(point, centre) > reach ? centre + reach * normalize(point - centre) : point;
}

// The point, pushed out to the capsule's surface if it is inside.
vec3 outside(vec3 point, Capsule capsule) {
    float along = clamp(dot(point - capsule.start, capsule.direction), 0.0, capsule.span);
    vec3 nearest = capsule.start + along * capsule.direction;
    // A point on the very axis has no way out. The next substep moves it off.
    bool is_inside = distance(point, nearest) < capsule.radius && point != nearest;
    return is_inside ? nearest + capsule.radius * normalize(point - nearest) : point;
}

void main() {
    int n = int(gl_GlobalInvocationID.x);
    if (n >= shape.x * shape.y) {
        return;
    }
    int row = n / shape.x, column = n % shape.x;

    // When the clip jumps back to its start, the whole cape goes with the body, and keeps its motion.
    vec3 position = carry * vec4(positions[n].xyz, 1.0);
    vec3 previous = carry * vec4(previous_positions[n], 1.0);

    // No mass gets further from its pin than the cloth between them is long. For the collar that is 0.
    vec3 pin = mix(pin_on(pins[column], 0u), pin_on(pins[column], vertices), share);
    position = within(position, pin, tether * float(row));

    if (positions[n].w < 0.0) {  // it is the collar, or the mouse has it
        previous = position;
    } else {
        for (int k = 0; k < capsules.length(); k++) {
            position = outside(position, capsules[k]);
        }
        // To Verlet, any move is a velocity. Without this, a mass that is pushed far would fly off.
        previous = within(previous, position, furthest);
    }
    positions[n].xyz = position;
    previous_positions[n] = previous;
}
