"""What every port needs and no article is about: a context, shader files, a readback."""
