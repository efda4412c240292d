// One damped spring. Its twin is in cpu_reference/springs/twin.py.
//
// Gives  spring(way, parting, rest, stiffness, damper): the force on a mass, from the way to the
//        spring's other end and that end's velocity relative to it

vec3 spring(vec3 way, vec3 parting, float rest, float stiffness, float damper) {
    float span = length(way);
    if (span == 0.0) {  // it has no direction
        return way;
    }
    vec3 direction = way / span;
    // Hooke's law. The damper resists only a change of length, so it does not slow a swing.
    return (stiffness * (span - rest) + damper * dot(parting, direction)) * direction;
}
