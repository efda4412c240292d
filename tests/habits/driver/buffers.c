/* What happens when a buffer is made or changed. */
#include "habits.h"

#include <stdint.h>
#include <stdlib.h>

/* A larger buffer is left as Mesa makes it, so that a request that must fail does not use up the memory. */
#define MOST_RUBBISH (256 << 20)

static bool is_buffer_texture_bound(void)
{
    GLint active_unit = mesa_integer(GL_ACTIVE_TEXTURE);
    GLint unit_count = mesa_integer(GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS);
    PFNGLACTIVETEXTUREPROC activate = MESA(glActiveTexture);
    const GLenum attached_buffer = GL_TEXTURE_BUFFER_DATA_STORE_BINDING;
    GLint buffer = 0;
    for (GLint unit = 0; unit < unit_count && !buffer; unit++) {
        activate(GL_TEXTURE0 + unit);
        if (mesa_integer(GL_TEXTURE_BINDING_BUFFER))
            MESA(glGetTexLevelParameteriv)(GL_TEXTURE_BUFFER, 0, attached_buffer, &buffer);
    }
    activate(active_unit);
    return buffer != 0;
}

/* buffer-texture-crash is reported of Apple's driver, in Magnum's list of workarounds
 * (apple-buffer-texture-unbind-on-buffer-modify). The buffer need not be the texture's own. That list does
 * not name glBufferSubData, which is taken here to be no safer than the rest. */
static void before_change(const char *function)
{
    if (has_habit(BUFFER_TEXTURE_CRASH) && is_buffer_texture_bound())
        crash("%s was called while a buffer texture is bound", function);
}

/* rubbish-in-new-buffers: OpenGL leaves the contents of a buffer with no data undefined ("Creating and
 * Modifying Buffer Object Data Stores"), where llvmpipe's are often zeros.
 *
 * Return what to fill a new buffer with, which the caller frees, or NULL to leave the call as it is. */
static void *rubbish_for(const void *data, GLsizeiptr size)
{
    if (!has_habit(RUBBISH_IN_NEW_BUFFERS) || data || size <= 0 || size > MOST_RUBBISH)
        return NULL;
    size_t count = size / sizeof(uint32_t) + 1;
    uint32_t *words = allocate(count * sizeof *words);
    uint32_t state = 1;
    for (size_t index = 0; index < count; index++) {
        state = state * 1664525 + 1013904223; /* This is a linear congruential generator. */
        words[index] = index % 4 ? state : UINT32_MAX; /* As a float, all ones is a NaN. */
    }
    return words;
}

static void buffer_data(GLenum target, GLsizeiptr size, const void *data, GLenum usage)
{
    before_change("glBufferData");
    void *rubbish = rubbish_for(data, size);
    MESA(glBufferData)(target, size, rubbish ? rubbish : data, usage);
    free(rubbish);
}

static void named_buffer_data(GLuint buffer, GLsizeiptr size, const void *data, GLenum usage)
{
    before_change("glNamedBufferData");
    void *rubbish = rubbish_for(data, size);
    MESA(glNamedBufferData)(buffer, size, rubbish ? rubbish : data, usage);
    free(rubbish);
}

static void buffer_storage(GLenum target, GLsizeiptr size, const void *data, GLbitfield flags)
{
    before_change("glBufferStorage");
    void *rubbish = rubbish_for(data, size);
    MESA(glBufferStorage)(target, size, rubbish ? rubbish : data, flags);
    free(rubbish);
}

static void named_buffer_storage(GLuint buffer, GLsizeiptr size, const void *data, GLbitfield flags)
{
    before_change("glNamedBufferStorage");
    void *rubbish = rubbish_for(data, size);
    MESA(glNamedBufferStorage)(buffer, size, rubbish ? rubbish : data, flags);
    free(rubbish);
}

static void buffer_sub_data(GLenum target, GLintptr offset, GLsizeiptr size, const void *data)
{
    before_change("glBufferSubData");
    MESA(glBufferSubData)(target, offset, size, data);
}

static void *map_buffer(GLenum target, GLenum access)
{
    before_change("glMapBuffer");
    return MESA(glMapBuffer)(target, access);
}

static void *map_buffer_range(GLenum target, GLintptr offset, GLsizeiptr length, GLbitfield access)
{
    before_change("glMapBufferRange");
    return MESA(glMapBufferRange)(target, offset, length, access);
}

static GLboolean unmap_buffer(GLenum target)
{
    before_change("glUnmapBuffer");
    return MESA(glUnmapBuffer)(target);
}

const struct wrapper buffer_wrappers[] = {
    WRAPPER(glBufferData, buffer_data),
    WRAPPER(glNamedBufferData, named_buffer_data),
    WRAPPER(glBufferStorage, buffer_storage),
    WRAPPER(glNamedBufferStorage, named_buffer_storage),
    WRAPPER(glBufferSubData, buffer_sub_data),
    WRAPPER(glMapBuffer, map_buffer),
    WRAPPER(glMapBufferRange, map_buffer_range),
    WRAPPER(glUnmapBuffer, unmap_buffer),
    {0},
};
