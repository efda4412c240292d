"""The sun, the sky and the shadows that shaders/lighting/ takes, and the judge of those shaders."""
