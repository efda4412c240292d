// What the two passes of ports/shared/depth_sort.py share: the list that is being sorted.
//
// Gives  binding 4: the keys; binding 5: for each key, its particle's slot in the pool
//        binding 6: the command for the draw, which begins with the length of the list
//        the size of a group

layout(local_size_x = 256) in;

struct Key {
    float depth;
    uint id;
};

layout(std430, binding = 4) buffer Keys { Key keys[]; };
layout(std430, binding = 5) buffer Slots { uint slots[]; };
layout(std430, binding = 6) buffer Command { uint count; };
