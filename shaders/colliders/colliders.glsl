// Shapes that boids, particles and cloth stay out of. Its twin is cpu_reference/colliders/twin.py.
//
// In       binding 7: the colliders, as they are at the end of this step; binding 6: the grids of the solids
// Uniform  collider_count
// Gives    surface_of(k, point): the signed distance from collider k, and its normal
//          pushed_out(...): for a short move, such as a cloth makes in a substep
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

bool is_clear(vec3 point, float least_gap, float left) {
    for (int k = 0; k < collider_count; k++) {
        if (surface_of(k, point + left * travel_of(k, point)).gap < least_gap) {
            return false;
        }
    }
    return true;
}

// One collider may push a point into another, as under a box that stands on the ground. Then this looks up,
// along the other axes and down, twice as far each time, for a place that is outside them all.
vec3 escape_from(vec3 point, float margin, float least_gap, float left) {
    const vec3 WAYS[6] = {vec3(0, 1, 0), vec3(1, 0, 0), vec3(-1, 0, 0), vec3(0, 0, 1), vec3(0, 0, -1), vec3(0, -1, 0)};
    for (float reach = margin; reach < 1e6 * margin; reach *= 2.0) {
        for (int n = 0; n < 6; n++) {
            if (is_clear(point + reach * WAYS[n], least_gap, left)) {
                return reach * WAYS[n];
            }
        }
    }
    return vec3(0.0);
}

// `move`, changed so that it ends `margin` outside the colliders. It takes the share `share` of the step.
// `leeway` makes every collider that much thinner.
// Friction takes back as much of the slip as the depth of the push allows, which is Coulomb's law.
vec3 pushed_out(vec3 start, vec3 move, float margin, float leeway, float friction, float share, float left) {
    bool has_touched = false;
    for (int k = 0; k < collider_count; k++) {
        vec3 travel = travel_of(k, start + move);
        Surface surface = surface_of(k, start + move + left * travel);
        float depth = margin - leeway - surface.gap;
        if (depth > 0.0) {
            vec3 slip = move - share * travel;
            slip -= dot(slip, surface.normal) * surface.normal;
            move += depth * surface.normal - no_longer_than(slip, friction * depth);
            has_touched = true;
        }
    }
    float least_gap = 0.25 * margin - leeway;
    if (has_touched && !is_clear(start + move, least_gap, left)) {
        move += escape_from(start + move, margin, least_gap, left);
    }
    return move;
}

const float FINEST = 1.0 / 256.0;  // of a move. A point stops within this much of what it hits
const int MOST_STRIDES = 64;

// The share of `move` that stays `skin` off collider k, by conservative advancement. A convex shape lies wholly
// behind its tangent plane, so it is safe to go as far as that. A solid may curve towards the point.
// Each stride is a power of two, so that their sum is exact, and rounding cannot pile up along the way.
float free_share(int k, vec3 start, vec3 move, float skin) {
    float share = 0.0;
    for (int n = 0; n < MOST_STRIDES && share < 1.0; n++) {
        Surface surface = surface_of(k, start + share * move);
        float gap = max(surface.gap - skin, 0.0), stride = 1.0;
        while (-stride * dot(move, surface.normal) > gap) {
            stride *= 0.5;
            if (stride < FINEST) {
                return share;
            }
        }
        // A solid is baked a whole cell too thick, so a stride of half a cell cannot pass through it.
        while (colliders[k].kind > PLANE && stride * length(move) > gap + 0.5 * colliders[k].cell_size) {
            stride *= 0.5;
        }
        share += stride;
    }
    return share;
}

const int MOST_BOUNCES = 3;  // in a step. Then the point waits for the next
const float SKIN = 1e-4;  // how far a point stays off. It grows away from the origin, as rounding does

// Takes a point through one step, from `position` by `move`. A hit turns both the velocity and the rest of the
// move. `bounce` is the share of the speed towards the surface that comes back, and `rate` is 1 / dt.
void fly(inout vec3 position, inout vec3 velocity, vec3 move, float bounce, float rate) {
    float skin = SKIN * (1.0 + length(position));
    float left = 1.0;  // of the step
    vec3 travel;
    for (int n = 0; n < MOST_BOUNCES; n++) {
        float share = 1.0;
        int hit = -1;
        for (int k = 0; k < collider_count; k++) {
            vec3 carried = left * travel_of(k, position);
            float free = free_share(k, position + carried, move - carried, skin);
            if (free < share) {
                share = free;
                hit = k;
            }
        }
        if (hit < 0) {
            position += pushed_out(position, move, skin, 0.0, 0.0, 0.0, 0.0);
            return;
        }
        travel = travel_of(hit, position);
        position += share * move;
        left *= 1.0 - share;
        move *= 1.0 - share;
        vec3 normal = surface_of(hit, position + left * travel).normal;
        move += (skin - (1.0 + bounce) * min(dot(move - left * travel, normal), 0.0)) * normal;
        velocity -= (1.0 + bounce) * min(dot(velocity - rate * travel, normal), 0.0) * normal;
    }
    position += pushed_out(position, left * travel, skin, 0.0, 0.0, 0.0, 0.0);
}
