// A vertex's uv and colour. Skinning leaves them alone, but a morph target may change them.
//
// In       locations 0 and 1: uv and linear colour at rest; location 2: a range of binding 6
//          location 6: the second uv, which no target changes
//          binding 3: each member's weights for the targets; binding 6: what each does to each vertex
// Uniform  target_count, of one member
// Gives    painted(member)

layout(location = 0) in vec2 rest_uv;
layout(location = 1) in vec4 rest_colour;
layout(location = 2) in uvec2 paint_range;
layout(location = 6) in vec2 rest_second_uv;

struct Paint {
    vec4 colour;
    vec2 uv;
};

struct PaintMorph {
    vec4 colour;
    vec2 uv;
    uint target;
};

layout(std430, binding = 3) readonly buffer Weights { float weights[]; };
layout(std430, binding = 6) readonly buffer PaintMorphs { PaintMorph paint_morphs[]; };

uniform uint target_count;

Paint painted(uint member) {
    Paint paint = Paint(rest_colour, rest_uv);
    for (uint k = paint_range.x; k < paint_range.y; k++) {
        float weight = weights[member * target_count + paint_morphs[k].target];
        paint.colour += weight * paint_morphs[k].colour;
        paint.uv += weight * paint_morphs[k].uv;
    }
    paint.colour = clamp(paint.colour, 0.0, 1.0);
    return paint;
}
