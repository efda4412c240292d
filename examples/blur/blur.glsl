#version 430 core
// One direction of a Gaussian blur. The edge texels are repeated.
layout(local_size_x = 8, local_size_y = 8) in;
layout(r32f, binding = 0) readonly uniform image2D source;
layout(r32f, binding = 1) writeonly uniform image2D target;
uniform ivec2 along;

const float WEIGHTS[5] = float[](0.06, 0.24, 0.4, 0.24, 0.06);

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    float sum = 0.0;
    for (int k = 0; k < 5; k++) {
        ivec2 there = clamp(at + (k - 2) * along, ivec2(0), imageSize(source) - 1);
        sum += WEIGHTS[k] * imageLoad(source, there).r;
    }
    imageStore(target, at, vec4(sum));  // GL drops a store outside the image
}
