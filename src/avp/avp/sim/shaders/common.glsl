// Goes before every shader. Each file holds both of its stages, and passes values between them as VARYING.
#ifdef VERTEX
#define VARYING out
uniform mat4 clip_from_world;
#else
#define VARYING in
out vec4 pixel;
#endif

// Light from the ceiling, from the windows, and a little that the floor gives back.
vec3 light(vec3 position, vec3 normal) {
    vec3 n = normalize(normal);
    vec3 sky = mix(vec3(0.52, 0.48, 0.44), vec3(0.80, 0.80, 0.81), 0.5 + 0.5 * n.z);
    float windows = max(dot(n, vec3(0.70, -0.51, 0.50)), 0.0);
    float lamps = max(dot(n, vec3(-0.76, 0.42, 0.50)), 0.0);
    vec3 direct = windows * vec3(0.34, 0.35, 0.37) + lamps * vec3(0.36, 0.33, 0.29);
    return (sky + direct) * mix(0.84, 1.0, smoothstep(0.0, 0.9, position.z));
}
