#version 330 core
// Dusk: a low sun with shadows, light from the sky, the torch and the lanterns, and haze. Run by main.py.
//
// In       those of level.vert; shadow_map, on unit 0
// Uniform  eye, torch: positions; sun: the direction to it; to_sun: the shadow map's camera; lanterns
// Out      the colour as sRGB, which is how the parts write theirs

uniform sampler2DShadow shadow_map;
uniform mat4 to_sun;
uniform vec3 eye, torch, sun, lanterns[6];

in vec3 world;
flat in vec3 normal, colour, glow;
flat in int surface;

out vec4 fragment;

const int GROUND = 1, SKY = 2;
const vec3 SUNLIGHT = vec3(4.6, 2.2, 0.85), SKYLIGHT = vec3(0.17, 0.2, 0.46), FIRELIGHT = vec3(3, 1.2, 0.3);

float random(vec2 cell) {
    uvec2 whole = uvec2(ivec2(floor(cell)) + 65536);
    uint bits = whole.x * 2654435761u ^ whole.y * 3266489917u;
    return float((bits ^ bits >> 15) * 2246822519u >> 16) / 65536.0;
}

vec3 sky(vec3 ray) {
    float up = max(ray.y, 0.0), sunward = 0.5 + 0.5 * dot(ray, sun);
    vec3 horizon = mix(vec3(0.3, 0.13, 0.27), vec3(1.7, 0.6, 0.15), sunward * sunward * sunward * sunward);
    vec3 above = mix(vec3(0.0, 0.004, 0.035), vec3(0.07, 0.06, 0.22), exp(-4.5 * up));
    return mix(above, horizon, exp(-up * (17.0 - 9.0 * sunward)));
}

float stars(vec3 ray) {
    vec2 grid = 60.0 * ray.xy;
    float shine = max(random(grid) - 0.94, 0.0) * 40.0 * smoothstep(0.12, 0.4, ray.y);
    return shine * (1.0 - smoothstep(0.0, 0.11, length(fract(grid) - 0.5)));
}

// Triangles of grass, in drier and greener patches.
vec3 ground(vec2 at) {
    vec2 grid = 1.1 * vec2(at.x + 0.577 * at.y, 1.155 * at.y), within = fract(grid);
    float shade = random(2.0 * floor(grid) + step(within.x, within.y));
    shade = mix(shade, 0.5, smoothstep(10.0, 40.0, length(at)));  // far ones would flicker
    float dry = 0.5 + 0.25 * (sin(0.5 * at.x + 0.2 * at.y) + sin(0.6 * at.y - 0.3 * at.x));
    return mix(vec3(0.025, 0.085, 0.055), vec3(0.11, 0.13, 0.045), 0.55 * dry + 0.45 * shade);
}

float sunshine() {
    // Asking about a point just off the surface keeps it from shading itself.
    vec3 at = 0.5 + 0.5 * (to_sun * vec4(world + 0.05 * normal + 0.03 * sun, 1)).xyz;
    float sum = 0.0;
    for (int tap = 0; tap < 4; tap++) {  // each blends four texels, so the edge is soft
        vec2 offset = (vec2(tap % 2, tap / 2) - 0.5) / vec2(textureSize(shadow_map, 0));
        sum += textureLod(shadow_map, at + vec3(1.3 * offset, 0), 0.0);
    }
    vec3 edge = abs(at - 0.5);
    return mix(sum / 4.0, 1.0, smoothstep(0.45, 0.5, max(edge.x, max(edge.y, edge.z))));
}

vec3 firelight(vec3 flame) {
    vec3 way = flame - world;
    float squared = dot(way, way) + 0.4;
    return FIRELIGHT * max(0.1 + dot(normal, way) * inversesqrt(squared), 0.0) / squared;
}

// The glow of the air round a flame, by how closely the ray passes it.
vec3 halo(vec3 flame, vec3 ray, float depth) {
    vec3 miss = eye + ray * clamp(dot(flame - eye, ray), 0.0, depth) - flame;
    return FIRELIGHT * 0.005 / (0.03 + dot(miss, miss));
}

void main() {
    float depth = distance(world, eye);
    vec3 ray = (world - eye) / depth, seen = sky(ray), air = 0.4 * halo(torch, ray, depth);
    vec3 light = SKYLIGHT * (0.75 + 0.25 * normal.y) + firelight(torch);
    for (int n = 0; n < lanterns.length(); n++) {
        vec3 flame = vec3(lanterns[n].x, 1.2, lanterns[n].z);
        light += 2.5 * lanterns[n].y * firelight(flame);
        air += 2.0 * lanterns[n].y * halo(flame, ray, depth);
    }
    if (surface == SKY) {
        seen += stars(ray);
    } else {
        light += SUNLIGHT * max(dot(normal, sun), 0.0) * sunshine();
        vec3 lit = glow + light * (surface == GROUND ? ground(world.xz) : colour);
        vec3 haze = 0.6 * sky(normalize(vec3(ray.x, 0.05, ray.z)));
        seen = mix(haze, lit, exp(-0.009 * max(depth - 9.0, 0.0)));
    }
    // Bright light rolls off towards white, and a little noise hides the sky's bands.
    vec3 encoded = pow(1.0 - exp(-1.2 * (seen + air)), vec3(1.0 / 2.2));
    fragment = vec4(encoded + (random(gl_FragCoord.xy) - 0.5) / 255.0, 1);
}
