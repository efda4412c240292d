// Shapes that boids, particles and cloth stay out of. Its twin is cpu_reference/colliders/twin.py.
//
// In       binding 7: the colliders, as they are at the end of this step; binding 6: the grids of the solids
// Uniform  collider_count
// Gives    surface_of(k, point): the signed distance from collider k, and its normal
//          slide(...): for a short move, such as a cloth makes in a substep
//          fly(...): for a move of any length, which bounces off whatever is in its way

#include "colliders/vectors.glsl"

// A sphere is a rounded box of no size, and a capsule is one that has only a length.
const uint ROUNDED_BOX = 0u, PLANE = 1u;  // 2 is a solid: a mesh, baked to a grid of signed distances

struct Collider {
    mat3 axes;  // from its own space to the world's
    mat3 turn;  // its rotation in this step, less the identity
    vec3 centre;
    float radius;
    vec3 half_size;  // of the box, or of the grid
    uint kind;
    vec3 shift;  // how far this step carries a point that starts at `centre`
    float cell_size;
    ivec3 cells;
    int first_sample;
};

struct Surface {
    float gap;  // the signed distance: below zero inside
    vec3 normal;
};

layout(std430, binding = 7) readonly buffer Colliders { Collider colliders[]; };
layout(std430, binding = 6) readonly buffer Samples { float samples[]; };

uniform int collider_count;

Surface of_rounded_box(int k, vec3 point) {
    vec3 beyond = abs(point) - colliders[k].half_size;
    float greatest = max(beyond.x, max(beyond.y, beyond.z));
    // Outside, the way out is from the box's nearest point. Inside, it is through the nearest face.
    vec3 outside = max(beyond, 0.0);
    vec3 face = beyond.y == greatest ? vec3(0, 1, 0) : beyond.x == greatest ? vec3(1, 0, 0) : vec3(0, 0, 1);
    vec3 normal = greatest > 0.0 ? normalize(outside) : face;
    float gap = length(outside) + min(greatest, 0.0) - colliders[k].radius;
    return Surface(gap, mix(normal, -normal, lessThan(point, vec3(0.0))));
}

// The samples at the two ends of a cell's edge along x.
vec2 pair_at(int k, ivec3 corner) {
    ivec3 size = colliders[k].cells + 1;
    int n = colliders[k].first_sample + (corner.z * size.y + corner.y) * size.x + corner.x;
    return vec2(samples[n], samples[n + 1]);
}

// This interpolates by hand. A texture's filter has weights of only eight bits, and gives no gradient.
Surface of_solid(int k, vec3 point) {
    vec3 within = clamp(point, -colliders[k].half_size, colliders[k].half_size);
    vec3 place = (within + colliders[k].half_size) / colliders[k].cell_size;
    ivec3 cell = min(ivec3(place), colliders[k].cells - 1);
    vec3 t = place - vec3(cell);
    vec4 near = vec4(pair_at(k, cell), pair_at(k, cell + ivec3(0, 1, 0)));
    vec4 far = vec4(pair_at(k, cell + ivec3(0, 0, 1)), pair_at(k, cell + ivec3(0, 1, 1)));
    vec4 square = mix(near, far, t.z), rise = far - near;
    vec2 along_x = mix(square.xy, square.zw, t.y), along_y = mix(square.xz, square.yw, t.x);
    vec2 rise_along_x = mix(rise.xy, rise.zw, t.y);
    float gap = mix(along_x.x, along_x.y, t.x);
    vec3 normal = unit(vec3(along_x.y - along_x.x, along_y.y - along_y.x, mix(rise_along_x.x, rise_along_x.y, t.x)));
    if (point == within) {
        return Surface(gap, normal);
    }
    // The mesh lies within its grid, so from beyond that it is at least this far away.
    return Surface(length(vec4(point - within, gap)), normalize(point - within + gap * normal));
}

Surface surface_of(int k, vec3 point) {
    vec3 own = (point - colliders[k].centre) * colliders[k].axes;  // on the left: by the transpose
    Surface surface;
    if (colliders[k].kind == ROUNDED_BOX) {
        surface = of_rounded_box(k, own);
    } else if (colliders[k].kind == PLANE) {
        surface = Surface(own.z, vec3(0, 0, 1));
    } else {
        surface = of_solid(k, own);
    }
    return Surface(surface.gap, colliders[k].axes * surface.normal);
}

// How far the collider carries a point in a whole step. So with the share `left` of the step still to go,
// `point + left * travel` is to the final pose what `point` is to the pose now, and one pose serves all along.
vec3 travel_of(int k, vec3 point) {
    return colliders[k].shift + colliders[k].turn * (point - colliders[k].centre);
}

// How far any point stays off. It grows with the numbers in play, as their rounding does.
float skin_of(int k, vec3 point) {
    return 2e-4 + 5e-6 * (length(point) + distance(point, colliders[k].centre));
}

// A move that must end outside the colliders. `leeway` makes them all that much thinner.
struct Move {
    vec3 start, way;
    float leeway;
    float share, left;  // of the step: that the move takes, and that remains after it
};

bool is_clear(Move move, vec3 aside) {
    vec3 end = move.start + move.way + aside;
    for (int k = 0; k < collider_count; k++) {
        if (surface_of(k, end + move.left * travel_of(k, end)).gap + move.leeway < 0.25 * skin_of(k, end)) {
            return false;
        }
    }
    return true;
}

// Pushes the move's end to `margin` outside each collider in turn, and returns the sum of their normals.
// Friction takes back as much of the slip as the depth of the push allows, which is Coulomb's law.
vec3 push_out(inout Move move, float margin, float friction) {
    vec3 normals = vec3(0.0);
    for (int k = 0; k < collider_count; k++) {
        vec3 end = move.start + move.way, travel = travel_of(k, end);
        Surface surface = surface_of(k, end + move.left * travel);
        float depth = margin + skin_of(k, end) - move.leeway - surface.gap;
        if (depth > 0.0) {
            vec3 slip = move.way - move.share * travel;
            slip -= dot(slip, surface.normal) * surface.normal;
            move.way += depth * surface.normal - no_longer_than(slip, friction * depth);
            normals += surface.normal;
        }
    }
    return normals;
}

// For a point that is caught between colliders. This looks out of the wedge that their normals make, and then
// up and to each side, twice as far each time, for a place that is outside them all.
vec3 escape_from(Move move, vec3 normals) {
    vec3 ways[6] = {normals, vec3(0, 1, 0), vec3(1, 0, 0), vec3(-1, 0, 0), vec3(0, 0, 1), vec3(0, 0, -1)};
    for (float reach = 1e-3; reach < 1e3; reach *= 2.0) {
        for (int n = 0; n < 6; n++) {
            if (is_clear(move, reach * ways[n])) {
                return reach * ways[n];
            }
        }
    }
    return vec3(0.0);
}

// Corrects the move, and returns where it ends. An escape is no part of the move, so it gives no speed.
vec3 slide(inout Move move, float margin, float friction) {
    push_out(move, margin, friction);
    if (is_clear(move, vec3(0.0))) {
        return move.start + move.way;
    }
    // One has pushed it into another. There may still be room between them, with no margin.
    vec3 normals = push_out(move, 0.0, 0.0);
    return move.start + move.way + (is_clear(move, vec3(0.0)) ? vec3(0.0) : escape_from(move, normals));
}

const float FINEST = 1.0 / 256.0;  // of a move. A point stops within this much of what it hits
const int MOST_STRIDES = 32;

// The share of `way` that is known to be free of collider k, by conservative advancement. A convex shape lies
// wholly behind its tangent plane, so it is safe to go as far as that. A solid may curve towards the point.
// Each stride is a power of two, so that their sum is exact, and rounding cannot pile up along the way.
float free_share(int k, vec3 start, vec3 way, out bool has_hit) {
    float share = 0.0;
    has_hit = false;
    for (int n = 0; n < MOST_STRIDES && share < 1.0; n++) {
        Surface surface = surface_of(k, start + share * way);
        float gap = max(surface.gap - skin_of(k, start), 0.0), stride = 1.0;
        while (-stride * dot(way, surface.normal) > gap) {
            stride *= 0.5;
            if (stride < FINEST) {
                has_hit = true;
                return share;
            }
        }
        // A solid is baked a whole cell too thick, so a stride of half a cell cannot pass through it.
        while (colliders[k].kind > PLANE && stride * length(way) > gap + 0.5 * colliders[k].cell_size) {
            stride *= 0.5;
        }
        share += stride;
    }
    return share;
}

const int MOST_LEGS = 3;  // of a move, each of which ends at a collider. Then the point waits for the next step

// Takes a point through one step, from `position` along `way`. A hit turns both the velocity and the rest of
// the way. `bounce` is the share of the speed towards the surface that comes back, and `rate` is 1 / dt.
void fly(inout vec3 position, inout vec3 velocity, vec3 way, float bounce, float rate) {
    float left = 1.0;  // of the step
    for (int leg = 1; leg <= MOST_LEGS; leg++) {
        float share = 1.0;
        int first;
        bool has_hit, would_hit;
        for (int k = 0; k < collider_count; k++) {
            vec3 carried = left * travel_of(k, position);
            float free = free_share(k, position + carried, way - carried, would_hit);
            if (free < share) {
                share = free;
                first = k;
                has_hit = would_hit;
            }
        }
        if (share >= 1.0) {
            break;
        }
        vec3 travel = travel_of(first, position);
        position += share * way;
        left *= 1.0 - share;
        way *= 1.0 - share;
        if (has_hit) {
            vec3 normal = surface_of(first, position + left * travel).normal;
            way += (skin_of(first, position) - (1.0 + bounce) * dot(way - left * travel, normal)) * normal;
            velocity -= (1.0 + bounce) * min(dot(velocity - rate * travel, normal), 0.0) * normal;
        }
        if (leg == MOST_LEGS) {
            way = left * travel;  // it waits where it is on the collider, which may move on
        }
    }
    Move move = Move(position, way, 0.0, 1.0, 0.0);
    position = slide(move, 0.0, 0.0);
}
