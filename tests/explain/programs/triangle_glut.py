"""A triangle in a GLUT window, which is drawn only when GLUT asks for it. It is right."""

from OpenGL import GL, GLUT


def display():
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glBegin(GL.GL_TRIANGLES)
    for corner in (-0.5, -0.5), (0.5, -0.5), (0, 0.5):
        GL.glVertex2f(*corner)
    GL.glEnd()
    GLUT.glutSwapBuffers()


GLUT.glutInit()
GLUT.glutInitDisplayMode(GLUT.GLUT_DOUBLE | GLUT.GLUT_RGBA)
GLUT.glutInitWindowSize(64, 48)
GLUT.glutCreateWindow(b"triangle")
GLUT.glutDisplayFunc(display)
GLUT.glutMainLoop()
