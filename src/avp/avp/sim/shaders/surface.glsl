VARYING vec2 texel;

#ifdef VERTEX
in vec3 position;

void main() {
    texel = vec2(gl_VertexID % 2, gl_VertexID / 2);
    gl_Position = clip_from_world * vec4(position, 1.0);
}
#else
uniform sampler2D image;

void main() {
    pixel = texture(image, texel);
}
#endif
