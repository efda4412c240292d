// Light adds and mixes as linear numbers. Images and screens hold those numbers encoded as sRGB.
//
// Gives  encoded(linear); decoded(srgb)

// Close to black, the curve is a straight line.
float encoded_channel(float linear) {
    return linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1.0 / 2.4) - 0.055;
}

float decoded_channel(float srgb) {
    return srgb < 0.04045 ? srgb / 12.92 : pow((srgb + 0.055) / 1.055, 2.4);
}

vec3 encoded(vec3 linear) {
    return vec3(encoded_channel(linear.r), encoded_channel(linear.g), encoded_channel(linear.b));
}

vec3 decoded(vec3 srgb) {
    return vec3(decoded_channel(srgb.r), decoded_channel(srgb.g), decoded_channel(srgb.b));
}
