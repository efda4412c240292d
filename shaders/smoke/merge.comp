#version 430 core
// Sorting, every later pass: merges each two neighbouring sorted runs into one. An invocation makes a short
// stretch of the result, and needs no word from any other ("merge path": Odeh and others, 2012).
// Run by ports/shared/depth_sort.py. Its twin is `order` in cpu_reference/particles_gpu/twin.py.
//
// In       those of order.glsl, in sorted runs. The last run may be short, or have no neighbour
// Uniform  run: their length; stretch: how many places an invocation fills, which divides 2 * run
// Out      bindings 0 and 1: the keys and the slots, in sorted runs of twice that length

#include "smoke/order.glsl"

layout(std430, binding = 0) writeonly buffer MergedKeys { Key merged_keys[]; };
layout(std430, binding = 1) writeonly buffer MergedSlots { uint merged_slots[]; };

uniform uint run, stretch;

// The farther goes first. At equal depths the older does, or the two might change places in every frame.
bool goes_before(Key a, Key b) {
    return a.depth == b.depth ? a.id < b.id : a.depth > b.depth;
}

void main() {
    uint first = gl_GlobalInvocationID.x * stretch;
    if (first >= count) {  // it would find nothing to do below either, but most of a pool may be empty
        return;
    }
    // The left run is from `start` up to `middle`, and the right one from there up to `end`.
    uint done = first % (2u * run);  // places of their merge that come before this stretch
    uint start = first - done;
    uint middle = min(start + run, count);
    uint end = min(middle + run, count);

    // How many of those places did the left run fill? A binary search finds out. A guess is too low if the
    // next key on the left goes before the last one that the right run would then have given.
    uint least = done - min(done, end - middle), most = min(done, middle - start);
    while (least < most) {
        uint guess = (least + most) / 2u;
        if (goes_before(keys[start + guess], keys[middle + done - guess - 1u])) {
            least = guess + 1u;
        } else {
            most = guess;
        }
    }

    // From there on it is the ordinary merge.
    uint left = start + least, right = middle + done - least;
    for (uint place = first; place < min(first + stretch, end); place++) {
        bool takes_left = right == end || (left < middle && goes_before(keys[left], keys[right]));
        uint taken = takes_left ? left++ : right++;
        merged_keys[place] = keys[taken];
        merged_slots[place] = slots[taken];
    }
}
