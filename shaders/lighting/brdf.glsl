// glTF 2.0's metallic-roughness BRDF, with the functions and names of the specification's Appendix B.
// The twin of all this folder is cpu_reference/lighting/twin.py.
//
// V is the unit vector to the eye, L that to the light, N the normal, and H lies halfway between V and L.
//
// Gives  Surface; reflected(surface, V, L, metal_gain): the radiance for each lux that a light sends

struct Surface {
    vec3 N;
    vec3 base_colour;  // linear
    float occlusion;   // the share of the sky that reaches it. The BRDF has no use for this
    float roughness, metallic;
};

const float PI = 3.14159265;
const float DIELECTRIC_F0 = 0.04;    // ((1 - ior) / (1 + ior))^2, for an index of refraction of 1.5
const float LEAST_ROUGHNESS = 0.06;  // a perfect mirror would show a light at one point, infinitely bright

// B.3.2. Trowbridge and Reitz's distribution of facets (GGX), and the share that Smith's model leaves in sight.
float specular_brdf(float alpha, float NdotL, float NdotV, float NdotH) {
    float alpha2 = alpha * alpha;
    float spread = NdotH * NdotH * (alpha2 - 1.0) + 1.0;
    float D = alpha2 / (PI * spread * spread);
    float visibility = 1.0 / ((NdotL + sqrt(alpha2 + (1.0 - alpha2) * NdotL * NdotL))
                            * (NdotV + sqrt(alpha2 + (1.0 - alpha2) * NdotV * NdotV)));
    return visibility * D;
}

// B.3.3. Lambert's.
vec3 diffuse_brdf(vec3 colour) {
    return colour / PI;
}

// B.3.4. Schlick's (1 - VdotH)^5. It is multiplied out, because pow() is undefined just below zero.
float schlick(float VdotH) {
    float x = 1.0 - VdotH, x2 = x * x;
    return x2 * x2 * x;
}

vec3 conductor_fresnel(vec3 f0, float bsdf, float VdotH) {
    return bsdf * (f0 + (1.0 - f0) * schlick(VdotH));
}

vec3 fresnel_mix(vec3 base, float layer, float VdotH) {
    return mix(base, vec3(layer), DIELECTRIC_F0 + (1.0 - DIELECTRIC_F0) * schlick(VdotH));
}

// B.3.5, times the cosine by which a slope thins the light. The one addition is metal_gain: the appendix
// drops what one facet reflects onto another, which is over half of the light for the roughest metal.
vec3 reflected(Surface surface, vec3 V, vec3 L, vec3 metal_gain) {
    vec3 H = (L + V) / max(length(L + V), 0.001);  // looking straight at the light, the sum is zero
    float NdotL = max(dot(surface.N, L), 0.0), NdotV = abs(dot(surface.N, V)), VdotH = dot(V, H);
    float roughness = max(surface.roughness, LEAST_ROUGHNESS);
    float specular = specular_brdf(roughness * roughness, NdotL, NdotV, dot(surface.N, H));

    vec3 metal_brdf = conductor_fresnel(surface.base_colour, specular, VdotH) * metal_gain;
    vec3 dielectric_brdf = fresnel_mix(diffuse_brdf(surface.base_colour), specular, VdotH);
    return mix(dielectric_brdf, metal_brdf, surface.metallic) * NdotL;
}
