#version 450 core
// Covers the screen, so that light.frag runs once for each pixel. Run by ports/skinning_deferred.py.
//
// In   location 0: a corner of one triangle that is larger than the screen
// Out  gl_Position

layout(location = 0) in vec4 corner;

void main() {
    gl_Position = corner;
}
