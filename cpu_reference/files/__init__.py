"""Reading and writing files: whole-or-nothing output, images, saved states, the cache, and safe names."""
