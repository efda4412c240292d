#version 330 core
// One triangle that covers the viewport. Run by ports/shared/layer.py, with roll_off.frag.
//
// In   gl_VertexID: 0, 1 or 2
// Out  gl_Position

void main() {
    gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);
}
