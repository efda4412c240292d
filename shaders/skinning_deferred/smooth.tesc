#version 450 core
// Passes a triangle on, and says how finely to cut it. Run by ports/skinning_deferred.py.
//
// In       three corners
// Uniform  level: pieces along each edge. It is the same everywhere, so neighbours meet with no crack
// Out      the same corners; the tessellation levels

layout(vertices = 3) out;

in Corner { vec3 position, normal; vec2 uv, second_uv; vec4 colour, tangent; } given[];
out Corner { vec3 position, normal; vec2 uv, second_uv; vec4 colour, tangent; } corner[];

uniform float level;

void main() {
    corner[gl_InvocationID].position = given[gl_InvocationID].position;
    corner[gl_InvocationID].normal = given[gl_InvocationID].normal;
    corner[gl_InvocationID].uv = given[gl_InvocationID].uv;
    corner[gl_InvocationID].colour = given[gl_InvocationID].colour;
    corner[gl_InvocationID].tangent = given[gl_InvocationID].tangent;
    corner[gl_InvocationID].second_uv = given[gl_InvocationID].second_uv;
    // Not gl_TessLevelOuter[gl_InvocationID]: llvmpipe in Mesa 22 loses that write, and drops the patch.
    gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = level;
    gl_TessLevelInner[0] = level;
}
