// Puts one vertex of the pyramid where its boid is. Shared by the vertex shaders of all three variants.
//
// Uniform  view_projection
// Gives    place(vertex, model), which sets gl_Position and colour

uniform mat4 view_projection;

out vec3 colour;

const vec3 GREY = vec3(0.62, 0.58, 0.66);  // a boid's colour is this, tinted by its heading
const float TINT = 0.42;

void place(vec3 vertex, mat4 model) {
    gl_Position = view_projection * (model * vec4(vertex, 1.0));
    // Five shared vertices leave no room for face normals. Brighten the nose and the back instead.
    colour = (GREY + TINT * normalize(model[2].xyz)) * (0.8 + 0.5 * vertex.z + 0.6 * vertex.y);
}
