"""The machine that a command runs on: its terminal, its OpenGL devices and its compiler."""
