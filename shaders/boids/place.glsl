// Puts one vertex of the pyramid where its boid is. Shared by per_boid.vert and batched.vert.
//
// In       binding 0: the flock, as flock.comp wrote it
// Uniform  view_projection; scale: a boid's size
// Gives    place(vertex, boid), which sets gl_Position and colour

struct Boid {
    vec3 position;
    vec3 velocity;
    vec3 acceleration;
};

layout(std430, binding = 0) readonly buffer Flock { Boid flock[]; };

uniform mat4 view_projection;
uniform float scale;

out vec3 colour;

const vec3 GREY = vec3(0.62, 0.58, 0.66);  // a boid's colour is this, tinted by its heading
const float TINT = 0.42;

// Standing still, a boid has no heading; flying straight up, it has no right-hand side.
vec3 unit_or(vec3 v, vec3 otherwise) {
    return dot(v, v) > 0.0 ? normalize(v) : otherwise;
}

void place(vec3 vertex, uint boid) {
    // All five vertices of a boid build this same matrix: the price of having no buffer of matrices.
    vec3 forward = unit_or(flock[boid].velocity, vec3(0.0, 0.0, 1.0));
    vec3 right = unit_or(vec3(forward.z, 0.0, -forward.x), vec3(1.0, 0.0, 0.0));  // world up x forward
    vec3 up = cross(forward, right);
    mat4x3 model = mat4x3(scale * right, scale * up, scale * forward, flock[boid].position);

    gl_Position = view_projection * vec4(model * vec4(vertex, 1.0), 1.0);
    // Five shared vertices leave no room for face normals. Brighten the nose and the back instead.
    colour = (GREY + TINT * forward) * (0.8 + 0.5 * vertex.z + 0.6 * vertex.y);
}
