VARYING vec3 lit;

#ifdef VERTEX
in vec3 position;
in vec3 normal;
in vec3 colour;

void main() {
    lit = colour * light(position, normal);
    gl_Position = clip_from_world * vec4(position, 1.0);
}
#else
void main() {
    pixel = vec4(lit, 1.0);
}
#endif
