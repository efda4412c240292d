#version 330 core
// The whole level, with no vertex buffer: each instance is an outline, turned as on a lathe.
// Run by main.py, for the shadow map and for the picture.
//
// In       gl_VertexID: 6 for each of SIDES * BANDS faces; gl_InstanceID: which thing this is
// Uniform  camera: from the world to clip space; lanterns: x, the fuel left from 0 to 1, and z
// Out      world: the position; normal; colour, linear; glow: its own light; surface: SOLID, GROUND or SKY

uniform mat4 camera;
uniform vec3 lanterns[6];

out vec3 world;
flat out vec3 normal, colour, glow;
flat out int surface;

const int SIDES = 6, BANDS = 7, SOLID = 0, GROUND = 1, SKY = 2;
// The first instance of each kind, after the lanterns' posts. The sky is last, so little of it is overdrawn.
const int ROOFS = 6, STONES = 12, TREES = 92, HILLS = 232, THE_GROUND = 258, THE_SKY = 259;
const float TURN = 6.2831853;

// Outlines, as (radius, height) from the bottom up.
const vec2 POST[8] = vec2[](vec2(0.42, 0), vec2(0.38, 0.14), vec2(0.17, 0.22), vec2(0.13, 0.8),
                            vec2(0.33, 0.95), vec2(0.21, 1.0), vec2(0.25, 1.36), vec2(0, 1.37));
const vec2 ROOF[8] = vec2[](vec2(0, 1.34), vec2(0.48, 1.35), vec2(0.49, 1.4), vec2(0.22, 1.52),
                            vec2(0.05, 1.68), vec2(0.09, 1.75), vec2(0.07, 1.8), vec2(0, 1.87));
const vec2 TREE[8] = vec2[](vec2(0.045, 0), vec2(0.035, 0.16), vec2(0.3, 0.14), vec2(0.12, 0.44),
                            vec2(0.23, 0.42), vec2(0.07, 0.7), vec2(0.15, 0.68), vec2(0, 1));
const vec2 DOME[8] = vec2[](vec2(0.85, -0.1), vec2(0.95, 0.1), vec2(1, 0.3), vec2(0.9, 0.55),
                            vec2(0.8, 0.8), vec2(0.55, 0.95), vec2(0.3, 0.98), vec2(0, 1));
const ivec2 CORNERS[6] = ivec2[](ivec2(0, 0), ivec2(1, 0), ivec2(1, 1),
                                 ivec2(0, 0), ivec2(1, 1), ivec2(0, 1));

// From 0 to 1. It is made of integers, so that every driver builds the same level.
float random(int which) {
    uint bits = uint(gl_InstanceID * 8 + which + 1) * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    return float((bits ^ bits >> 13) >> 16) / 65536.0;
}

vec2 outline(int ring) {
    int thing = gl_InstanceID;
    float up = float(ring) / float(BANDS);
    if (thing < ROOFS) return POST[ring];
    if (thing < STONES) return ROOF[ring];
    if (thing < TREES || thing == THE_SKY) return DOME[ring];
    if (thing < HILLS) return TREE[ring];
    return thing < THE_GROUND ? vec2(1.0 - up, up) : vec2(pow(0.5, float(ring)) * (1.0 - up), 0);
}

// A bearing of 0 is straight ahead of the camera.
vec3 round_clearing(float bearing, float away) {
    return away * vec3(sin(bearing), 0, -cos(bearing));
}

void main() {
    int thing = gl_InstanceID, face = gl_VertexID / 6, band = face / SIDES;
    vec3 place = vec3(0);
    vec2 size = vec2(1);
    colour = vec3(0.2, 0.19, 0.2);
    glow = vec3(0);
    surface = SOLID;
    if (thing < STONES) {
        vec3 lantern = lanterns[thing % ROOFS];
        place.xz = lantern.xz;
        if (thing >= ROOFS) colour = vec3(0.3, 0.07, 0.05);
        else if (band == 5) glow = mix(vec3(0.01, 0.12, 0.4), vec3(4, 1.3, 0.2), sqrt(lantern.y));
    } else if (thing < TREES) {  // boulders mark the clearing's edge, and pebbles lie within it
        bool is_boulder = thing % 2 == 0;
        float away = is_boulder ? 12.3 + random(1) : 2.0 + 10.0 * sqrt(random(1));
        place = round_clearing(TURN * random(0), away);
        size = (is_boulder ? 0.7 : 0.11) * (0.4 + vec2(random(2), 0.9 * random(3)));
    } else if (thing < HILLS) {  // none behind the camera, and lower towards the sun, which they would hide
        float bearing = 3.9 * (random(0) - 0.5), away = 17.0 + 40.0 * random(1);
        place = round_clearing(bearing, away);
        size = vec2((3.0 + 3.0 * random(2)) * mix(0.5, 1.0, smoothstep(0.1, 0.6, abs(bearing + 0.9))));
        vec3 needles = mix(vec3(0.015, 0.07, 0.06), vec3(0.07, 0.11, 0.04), random(3));
        colour = band == 0 ? vec3(0.12, 0.06, 0.04) : needles;
    } else if (thing < THE_GROUND) {
        float away = 110.0 + 170.0 * random(1);
        place = round_clearing(0.13 * float(thing - HILLS - 13), away);
        size = away * vec2(0.25, 0.05 + 0.08 * random(2));
        colour = vec3(0.08, 0.08, 0.14);
    } else {
        size = vec2(500);
        surface = thing == THE_SKY ? SKY : GROUND;
    }

    ivec2 corner = CORNERS[gl_VertexID % 6];
    float angle = TURN * (float((face + corner.x) % SIDES) / float(SIDES) + random(4));
    vec2 point = size * outline(band + corner.y);
    world = place + vec3(point.x * cos(angle), point.y, point.x * sin(angle));
    gl_Position = camera * vec4(world, 1);

    float middle = TURN * ((float(face % SIDES) + 0.5) / float(SIDES) + random(4));
    vec2 slope = size * (outline(band + 1) - outline(band));
    normal = normalize(vec3(slope.y * cos(middle), -slope.x, slope.y * sin(middle)));
}
