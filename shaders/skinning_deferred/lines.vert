#version 450 core
// A triangle's corner, for lines.geom. Run by ports/skinning_deferred.py.
//
// In       locations 0, 1 and 4: position, normal and gl_TessCoord, as smooth.tese gave them
// Uniform  view; spike: the length that a normal is drawn at
// Out      ends: the corner and its normal's tip, in the eye's space, and whether the mesh itself has it

layout(location = 0) in vec4 position;  // fed with three floats; GL fills in w = 1
layout(location = 1) in vec3 normal;
layout(location = 4) in vec3 coord;

uniform mat4 view;
uniform float spike;

out Ends { vec3 root, tip; float original; } ends;

void main() {
    ends.root = (view * position).xyz;
    ends.tip = ends.root + spike * (mat3(view) * normal);
    ends.original = float(any(equal(coord, vec3(1.0))));
}
