"""OpenGL code that several ports use, and that is not the subject of any one of them."""
