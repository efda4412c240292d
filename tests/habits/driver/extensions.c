/* few-extensions: macOS lacks nearly all that joined OpenGL after 4.1.
 *
 * Mesa cannot switch the extensions below off, so they are only left out of its list, and their functions
 * still work. environment.py switches the others off.
 */
#include "habits.h"

#include <string.h>

static bool is_hidden(const GLubyte *extension)
{
    static const char *const hidden[] = {
        "GL_ARB_clear_buffer_object",
        "GL_ARB_debug_output",
        "GL_ARB_direct_state_access",
        "GL_ARB_get_texture_sub_image",
        "GL_ARB_invalidate_subdata",
        "GL_ARB_multi_bind",
        "GL_ARB_program_interface_query",
        "GL_ARB_texture_barrier",
        "GL_ARB_texture_storage_multisample",
        "GL_ARB_vertex_attrib_binding",
        "GL_KHR_debug",
    };
    for (size_t index = 0; index < COUNT_OF(hidden); index++)
        if (strcmp((const char *)extension, hidden[index]) == 0)
            return true;
    return false;
}

GLint count_hidden_extensions(void)
{
    GLint count = mesa_integer(GL_NUM_EXTENSIONS), hidden = 0;
    for (GLint index = 0; index < count; index++)
        hidden += is_hidden(MESA(glGetStringi)(GL_EXTENSIONS, index));
    return hidden;
}

static const GLubyte *get_indexed_string(GLenum name, GLuint index)
{
    PFNGLGETSTRINGIPROC mesa_string = MESA(glGetStringi);
    if (name != GL_EXTENSIONS || !has_habit(FEW_EXTENSIONS))
        return mesa_string(name, index);
    /* An index that is too large takes this past the end of Mesa's list, and Mesa then raises the error. */
    for (GLuint mesa_index = 0, shown = 0;; mesa_index++) {
        const GLubyte *extension = mesa_string(GL_EXTENSIONS, mesa_index);
        if (!extension || (!is_hidden(extension) && shown++ == index))
            return extension;
    }
}

const struct wrapper extension_wrappers[] = {
    WRAPPER(glGetStringi, get_indexed_string),
    {0},
};
