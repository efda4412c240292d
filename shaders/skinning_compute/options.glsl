// The options of these shaders, of which none is set here. For a model whose only textures are base colours,
// ports/shared/materials.py puts `#define NO_MAPS` in the place of this file. The compiler then drops the
// other reads. A uniform would not do that: llvmpipe runs both arms of an `if`.
