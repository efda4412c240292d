#version 430 core
layout(local_size_x = 64) in;
struct Body { vec4 position, velocity; };  // the mass is position.w
layout(std430, binding = 0) readonly buffer Current { Body bodies[]; };
layout(std430, binding = 1) writeonly buffer Next { Body next[]; };
void main() {
    Body me = bodies[gl_GlobalInvocationID.x];
    for (int j = 0; j < bodies.length(); j++) {
        vec3 way = bodies[j].position.xyz - me.position.xyz;
        me.velocity.xyz += 0.01 * bodies[j].position.w * pow(dot(way, way) + 0.1, -1.5) * way;
    }
    next[gl_GlobalInvocationID.x] = Body(me.position + 0.01 * vec4(me.velocity.xyz, 0.0), me.velocity);
}
