#version 330 core
// One triangle that covers the viewport. Run by ports/shared/layer.py, with roll_off.frag.
//
// In   gl_VertexID: 0, 1 or 2
// Out  gl_Position

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(4.0 * corner - 1.0, 0.0, 1.0);
}
