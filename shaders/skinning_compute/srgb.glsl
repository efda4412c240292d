// Light adds and mixes as linear numbers. Images and screens hold those numbers encoded as sRGB.
//
// Gives  encoded(linear); decoded(srgb)

vec3 encoded(vec3 linear) {
    const vec3 KNEE = vec3(0.0031308);  // below it, the curve is a straight line
    vec3 curve = 1.055 * pow(max(linear, KNEE), vec3(1.0 / 2.4)) - 0.055;
    return mix(curve, 12.92 * linear, lessThan(linear, KNEE));
}

vec3 decoded(vec3 srgb) {
    return mix(pow((srgb + 0.055) / 1.055, vec3(2.4)), srgb / 12.92, lessThan(srgb, vec3(0.04045)));
}
