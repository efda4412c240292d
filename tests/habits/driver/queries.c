/* Queries that a driver refuses, or answers in its own way. */
#include "habits.h"

#include <stdio.h>

/* Mesa answers a query of this with GL_INVALID_ENUM, and leaves the result alone. */
#define NO_SUCH_PARAMETER 0xFFFF

/* Return the context's version as a number such as 41, or 0 for OpenGL ES. */
static int desktop_version(void)
{
    int major, minor;
    const char *version = (const char *)MESA(glGetString)(GL_VERSION);
    return sscanf(version, "%d.%d", &major, &minor) == 2 ? 10 * major + minor : 0;
}

/* Return the version that brought a query in, for some that no extension offers earlier. Otherwise 0. */
static int version_needed(GLenum parameter)
{
    switch (parameter) {
    case GL_NUM_SHADING_LANGUAGE_VERSIONS:
        return 43;
    case GL_TEXTURE_BUFFER_BINDING:
    case GL_MAX_VERTEX_ATTRIB_STRIDE:
    case GL_PRIMITIVE_RESTART_FOR_PATCHES_SUPPORTED:
        return 44;
    default:
        return 0;
    }
}

static bool is_refused(GLenum parameter)
{
    /* polygon-mode-refused is reported of core contexts on AMD's older drivers (Dear ImGui issue 2519). */
    if (has_habit(POLYGON_MODE_REFUSED) && parameter == GL_POLYGON_MODE)
        return desktop_version() >= 32 && mesa_integer(GL_CONTEXT_PROFILE_MASK) & GL_CONTEXT_CORE_PROFILE_BIT;
    /* newer-queries-refused is what the specification asks of every driver, and Mesa is more lenient. It is
     * among a Mac's habits because macOS stops at 4.1, and not because of a report. */
    if (has_habit(NEWER_QUERIES_REFUSED) && version_needed(parameter))
        return desktop_version() && desktop_version() < version_needed(parameter);
    return false;
}

static GLenum unless_refused(GLenum parameter)
{
    return is_refused(parameter) ? NO_SUCH_PARAMETER : parameter;
}

/* four-subpixel-bits is reported of Macs, and is the least that OpenGL allows. Only the answer changes:
 * llvmpipe still draws with 8. */
static bool is_four(GLenum parameter)
{
    return has_habit(FOUR_SUBPIXEL_BITS) && parameter == GL_SUBPIXEL_BITS;
}

static void get_integers(GLenum parameter, GLint *values)
{
    MESA(glGetIntegerv)(unless_refused(parameter), values);
    if (is_four(parameter))
        values[0] = 4;
    if (has_habit(FEW_EXTENSIONS) && parameter == GL_NUM_EXTENSIONS)
        values[0] -= count_hidden_extensions();
}

static void get_long_integers(GLenum parameter, GLint64 *values)
{
    MESA(glGetInteger64v)(unless_refused(parameter), values);
    if (is_four(parameter))
        values[0] = 4;
    if (has_habit(FEW_EXTENSIONS) && parameter == GL_NUM_EXTENSIONS)
        values[0] -= count_hidden_extensions();
}

static void get_floats(GLenum parameter, GLfloat *values)
{
    MESA(glGetFloatv)(unless_refused(parameter), values);
    if (is_four(parameter))
        values[0] = 4;
    if (parameter == GL_POINT_SIZE)
        values[0] = point_size_as_given(values[0]);
    /* point-granularity-eighth goes with the eighths of Mesa's radeonsi: see points.c. */
    if (has_habit(POINT_GRANULARITY_EIGHTH) && parameter == GL_POINT_SIZE_GRANULARITY)
        values[0] = 0.125f;
    /* short-point-range: this query began as the range of smooth points, which OpenGL allows to be shorter
     * than that of aliased ones. Larger points are still drawn, up to the end of the aliased range. */
    if (has_habit(SHORT_POINT_RANGE) && parameter == GL_POINT_SIZE_RANGE)
        values[1] = 189.875f;
}

/* buffer-texture-r8 is reported of Apple's driver. Magnum's list of workarounds tells of it under
 * apple-buffer-texture-unbind-on-buffer-modify. */
static void get_texture_level_parameter(GLenum target, GLint level, GLenum parameter, GLint *value)
{
    MESA(glGetTexLevelParameteriv)(target, level, parameter, value);
    bool is_buffer_format = target == GL_TEXTURE_BUFFER && parameter == GL_TEXTURE_INTERNAL_FORMAT;
    if (has_habit(BUFFER_TEXTURE_R8) && is_buffer_format)
        *value = GL_R8;
}

/* top-level-stride: for a member such as `float values[]`, Mesa says 0. By the wording of the OpenGL 4.3
 * specification it is the array's own stride, and a driver may have been written to that. */
static void get_program_resource(GLuint program, GLenum interface, GLuint index, GLsizei count,
                                 const GLenum *properties, GLsizei room, GLsizei *length, GLint *values)
{
    PFNGLGETPROGRAMRESOURCEIVPROC mesa_resource = MESA(glGetProgramResourceiv);
    mesa_resource(program, interface, index, count, properties, room, length, values);
    if (!has_habit(TOP_LEVEL_STRIDE) || interface != GL_BUFFER_VARIABLE)
        return;
    const GLenum own_stride = GL_ARRAY_STRIDE;
    for (GLsizei place = 0; place < count && place < room; place++)
        if (properties[place] == GL_TOP_LEVEL_ARRAY_STRIDE && values[place] == 0)
            mesa_resource(program, interface, index, 1, &own_stride, 1, NULL, &values[place]);
}

const struct wrapper query_wrappers[] = {
    WRAPPER(glGetIntegerv, get_integers),
    WRAPPER(glGetInteger64v, get_long_integers),
    WRAPPER(glGetFloatv, get_floats),
    WRAPPER(glGetTexLevelParameteriv, get_texture_level_parameter),
    WRAPPER(glGetProgramResourceiv, get_program_resource),
    {0},
};
