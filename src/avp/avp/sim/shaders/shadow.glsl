// A soft round shadow on the floor, for each instance.
VARYING vec3 spot;

#ifdef VERTEX
in vec4 blob;  // x, y, radius, darkness

void main() {
    spot = vec3(2 * (gl_VertexID % 2) - 1, 2 * (gl_VertexID / 2) - 1, blob.w);
    gl_Position = clip_from_world * vec4(blob.xy + blob.z * spot.xy, 0.0, 1.0);
}
#else
void main() {
    float inside = max(1.0 - dot(spot.xy, spot.xy), 0.0);
    pixel = vec4(0.0, 0.0, 0.0, spot.z * inside * inside);
}
#endif
