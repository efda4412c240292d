#version 450 core
// Turns a triangle into its edges and its normals. Each is a thin ribbon, because a core profile need not
// draw a line wider than one pixel. Run by ports/skinning_deferred.py, with boids/boid.frag.
//
// In       three of lines.vert's ends
// Uniform  projection; size: of the framebuffer; width: in pixels; edges and normals: which to draw; tint
// Out      up to six strips of four vertices: gl_Position; colour

layout(triangles) in;
layout(triangle_strip, max_vertices = 24) out;

in Ends { vec3 root, tip; float original; } ends[];

uniform mat4 projection;
uniform vec2 size;
uniform float width;
uniform bool edges, normals;
uniform vec3 tint;

out vec3 colour;

const vec3 NORMAL_COLOUR = vec3(0.2, 0.9, 1.0);
const float LIFT = 0.99;  // straight towards the eye: the same pixels, in front of the surface

void emit(vec4 end, vec2 side, vec3 paint) {
    gl_Position = end;
    gl_Position.xy += side * end.w;  // the division by w is still to come
    colour = paint;
    EmitVertex();
}

void ribbon(vec3 from, vec3 to, vec3 paint) {
    vec4 a = projection * vec4(LIFT * from, 1.0);
    vec4 b = projection * vec4(LIFT * to, 1.0);
    vec2 along = (b.xy / b.w - a.xy / a.w) * size;
    // The 1.0 lets a line that points at the eye dwindle, where normalize() would be undefined.
    vec2 side = vec2(-along.y, along.x) / size * inversesqrt(dot(along, along) + 1.0) * width;
    emit(a, side, paint);
    emit(a, -side, paint);
    emit(b, side, paint);
    emit(b, -side, paint);
    EndPrimitive();
}

void main() {
    for (int k = 0; k < 3; k++) {
        if (edges) {
            ribbon(ends[k].root, ends[(k + 1) % 3].root, tint);
        }
        if (normals && bool(ends[k].original)) {
            ribbon(ends[k].root, ends[k].tip, NORMAL_COLOUR);
        }
    }
}
