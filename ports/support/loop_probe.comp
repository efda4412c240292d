#version 430 core
// Counts the iterations that a loop is really given. See loop_iterations_run() in driver.py.

layout(local_size_x = 1) in;

layout(std430, binding = 0) buffer Probe {
    uint wanted;
    uint one;  // unknown to the compiler, which could otherwise replace the loop by its result
    uint ran;
};

void main() {
    uint count = 0u;
    while (count < wanted) {
        count = max(count + one, count ^ one);
    }
    ran = count;
}
