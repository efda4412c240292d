// The options of system.glsl and emit.comp, of which none is set here. For particles that have a size,
// ports/particles_gpu.py puts `#define HAS_SIZE` in the place of this file. The others need not
// carry the 16 bytes that it takes.
