// One Verlet step of one mass, shared by step.vert and step.comp.
// Its twin, with the same names in the same order, is cpu_reference/cloth/twin.py.
//
// Needs    position_of(n) and previous_of(n), defined above the #include: any mass, before the step
// Uniform  shape: columns and rows; spacing: between them, at rest
//          dt: this step's length; last_dt: that of the step before
//          stiffness and dampers: of the stretch, shear and bend springs, in that order
//          gravity; damping; wind: the air's velocity; sail: how hard the air pushes; floor_height
//          to_ball: takes the ellipsoid to the unit ball; from_ball: takes a push there back
// Gives    advance(n, position_mass, previous), which replaces the last two. A mass below zero is pinned

#include "cloth/spring.glsl"

uniform ivec2 shape;
uniform float dt, last_dt, damping, sail, floor_height;
uniform vec3 stiffness, dampers, gravity, wind;
uniform vec2 spacing;
uniform mat4x3 to_ball;
uniform mat3 from_ball;

// Four springs of each kind: stretch, shear and bend.
const ivec2 OFFSETS[] = ivec2[](
    ivec2(1, 0), ivec2(0, -1), ivec2(-1, 0), ivec2(0, 1),
    ivec2(1, -1), ivec2(-1, -1), ivec2(-1, 1), ivec2(1, 1),
    ivec2(2, 0), ivec2(0, -2), ivec2(-2, 0), ivec2(0, 2));

// normalize(vec3(0)) is undefined.
vec3 unit(vec3 v) {
    return v == vec3(0.0) ? v : normalize(v);
}

int mass_at(ivec2 place) {
    return place.y * shape.x + place.x;
}

// Between the neighbours on either side. At an edge the mass itself stands in for the missing one.
vec3 tangent(ivec2 place, ivec2 along) {
    return position_of(mass_at(min(place + along, shape - 1))) - position_of(mass_at(max(place - along, 0)));
}

void advance(int n, inout vec4 position_mass, inout vec3 previous) {
    ivec2 place = ivec2(n % shape.x, n / shape.x);
    vec3 position = position_mass.xyz;
    float mass = position_mass.w;
    // Verlet keeps no velocity: the last move is one.
    vec3 moved = position - previous;
    vec3 velocity = moved / last_dt;

    vec3 normal = unit(cross(tangent(place, ivec2(1, 0)), tangent(place, ivec2(0, 1))));
    vec3 force = mass * gravity - damping * velocity;
    force += sail * dot(wind - velocity, normal) * normal;  // air pushes only across the cloth
    for (int k = 0; k < OFFSETS.length(); k++) {
        ivec2 there = place + OFFSETS[k];
        if (there == clamp(there, ivec2(0), shape - 1)) {  // a mass near an edge has fewer springs
            vec3 other = position_of(mass_at(there));
            vec3 parting = (other - previous_of(mass_at(there))) / last_dt - velocity;
            float rest = length(spacing * vec2(OFFSETS[k]));
            force += spring(other - position, parting, rest, stiffness[k / 4], dampers[k / 4]);
        }
    }

    vec3 acceleration = force / mass * max(sign(mass), 0.0);  // none if it is pinned
    // With an even step this is 2 position - previous + a dt^2. The ratio keeps the speed when dt changes.
    vec3 next = position + moved * (dt / last_dt) + acceleration * dt * dt;
    next.y = max(next.y, floor_height);
    previous = position;

    vec3 local = to_ball * vec4(next, 1.0);
    if (length(local) < 1.0) {
        next += from_ball * ((1.0 - length(local)) * unit(local));
        previous = next;  // which stops it: the ellipsoid grips
    }
    position_mass.xyz = next;
}
