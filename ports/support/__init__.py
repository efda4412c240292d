"""What every port needs and no article is about: a context, a window, shader files, a camera."""
