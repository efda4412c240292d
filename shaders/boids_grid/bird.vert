#version 430 core
// One mesh an instance, coloured by its heading. Run by ports/boids_grid.py, with boids/boid.frag.
//
// In       location 0: a vertex of the mesh; locations 1 and 2, once an instance: position, velocity
// Uniform  view_projection; scale; is_predator: 0 or 1
// Out      gl_Position; colour

#include "boids/model.glsl"

layout(location = 0) in vec3 vertex;
layout(location = 1) in vec3 position;
layout(location = 2) in vec3 velocity;

uniform mat4 view_projection;
uniform float scale, is_predator;

out vec3 colour;

const vec3 PLUMAGE = vec3(0.55, 0.62, 0.78);
const vec3 TINT = vec3(0.45, 0.33, -0.26);
const vec3 FALCON = vec3(1.0, 0.16, 0.1);

void main() {
    mat4 model = model_of(position, velocity, scale);
    gl_Position = view_projection * (model * vec4(vertex, 1.0));
    colour = mix(PLUMAGE + TINT * normalize(model[2].xyz), FALCON, is_predator);
    colour *= 0.75 + 0.55 * vertex.z + 0.5 * vertex.y;
}
