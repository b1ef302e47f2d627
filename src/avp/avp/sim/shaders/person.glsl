// Hair, face and clothes are painted by where a point lies on the mean body at rest, in metres.
VARYING vec3 lit;
VARYING vec4 chart;  // forward, left and up from between the eyes; then along the arm, 1 at the elbow

#ifdef VERTEX
in vec3 position;
in vec3 normal;
in vec4 rest;

void main() {
    lit = light(position, normal);
    chart = rest;
    gl_Position = clip_from_world * vec4(position, 1.0);
}
#else
uniform vec3 skin, hair, shirt, trousers, shoes;
uniform float sleeve_length, hair_length, stripes;

const float WAIST = -0.68, HEM = -1.545, SOLE = -1.615;

float oval(vec2 point, vec2 centre, vec2 radii) {
    vec2 offset = (point - centre) / radii;
    return clamp(2.0 - 1.6 * dot(offset, offset), 0.0, 1.0);
}

vec3 head(vec3 p) {
    vec2 face = vec2(abs(p.y), p.z);
    float front = step(-0.035, p.x);
    vec3 colour = skin;
    colour = mix(colour, skin * 0.72, 0.6 * front * oval(face, vec2(0.031, 0.002), vec2(0.022, 0.013)));
    colour = mix(colour, vec3(0.9), front * oval(face, vec2(0.031, 0.0), vec2(0.013, 0.005)));
    colour = mix(colour, vec3(0.12, 0.08, 0.06), front * oval(face, vec2(0.031, 0.0), vec2(0.007, 0.006)));
    colour = mix(colour, hair * 0.8, front * oval(face, vec2(0.033, 0.019), vec2(0.022, 0.004)));
    colour = mix(colour, skin * vec3(0.8, 0.52, 0.52), front * oval(face, vec2(0.0, -0.069), vec2(0.024, 0.008)));

    // The hairline drops from the forehead to the temples, and again behind the ears.
    float behind = smoothstep(-0.095, -0.125, p.x);
    float hairline = mix(0.058 - 0.045 * smoothstep(-0.015, -0.06, p.x), -hair_length, behind);
    float strands = 0.9 + 0.4 * abs(fract(70.0 * p.y + 9.0 * p.x) - 0.5);
    return mix(colour, hair * strands, smoothstep(-0.004, 0.004, p.z - hairline));
}

void main() {
    vec3 p = chart.xyz;
    float collar = -0.15 - 0.4 * (p.x + 0.14) + 5.0 * p.y * p.y;
    vec3 colour = mix(shirt, vec3(0.95), stripes * step(0.6, fract(14.0 * p.z)));
    if (chart.w > sleeve_length) {
        colour = skin;
    } else if (chart.w < 0.3 && p.z < WAIST) {
        colour = p.z > HEM ? trousers : p.z > SOLE ? shoes : vec3(0.8);
        colour *= p.z > WAIST - 0.025 ? 0.65 : 1.0;
    } else if (p.z > min(collar, -0.13)) {
        colour = head(p);
    }
    pixel = vec4(colour * lit, 1.0);
}
#endif
