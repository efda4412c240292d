// For particles that have a size, ports/particles_gpu.py puts `#define HAS_SIZE` in the place of this file.
// The others then carry 96 bytes, and not 112.
