"""The CPU side: scenes, the twins that judge and the simulators that are judged. No OpenGL."""
