// The options of these shaders, of which none is set here. For particles that have a size,
// ports/particles_gpu.py puts `#define HAS_SIZE` in the place of this file. The others need not
// carry the 16 bytes that it takes. For particles that meet colliders, it puts `#define HAS_COLLIDERS`.
