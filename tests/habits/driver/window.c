/* What a program learns when it reads from its window, or asks about it. */
#include "habits.h"

#include <string.h>

#define UNOWNED_ROWS 16

/* Return the size of a pixel in bytes, or 0 for a layout that is left to Mesa. */
static size_t pixel_size(GLenum format, GLenum type)
{
    size_t channels = 0;
    if (format == GL_RGBA || format == GL_BGRA)
        channels = 4;
    else if (format == GL_RGB || format == GL_BGR)
        channels = 3;
    else if (format == GL_RED || format == GL_DEPTH_COMPONENT)
        channels = 1;

    if (type == GL_UNSIGNED_BYTE)
        return channels;
    return type == GL_FLOAT || type == GL_UNSIGNED_INT ? 4 * channels : 0;
}

/* Fill the first rows of a read's destination with zeros, where the packing state puts those rows. */
static void zero_rows(char *pixels, size_t size, GLsizei width, GLsizei row_count)
{
    size_t row_length = mesa_integer(GL_PACK_ROW_LENGTH), alignment = mesa_integer(GL_PACK_ALIGNMENT);
    size_t stride = (row_length ? row_length : (size_t)width) * size;
    stride = (stride + alignment - 1) / alignment * alignment;
    pixels += mesa_integer(GL_PACK_SKIP_ROWS) * stride + mesa_integer(GL_PACK_SKIP_PIXELS) * size;
    for (GLsizei row = 0; row < row_count; row++)
        memset(pixels + row * stride, 0, width * size);
}

/* A read gives undefined values for pixels that lie outside the window, and for those that the context does
 * not own (OpenGL 4.6, section 18.2; glfw issue 2620; SDL issue 1399). Mesa leaves the former alone, and owns
 * all its pixels. Reads into a pack buffer are not imitated. */
static void read_pixels(GLint x, GLint y, GLsizei width, GLsizei height, GLenum format, GLenum type,
                        void *pixels)
{
    size_t size = pixel_size(format, type);
    bool is_imitated = (has_habit(ZEROS_OUTSIDE_WINDOW) || has_habit(UNOWNED_PIXELS)) && size && width > 0 &&
                       !mesa_integer(GL_READ_FRAMEBUFFER_BINDING) &&
                       !mesa_integer(GL_PIXEL_PACK_BUFFER_BINDING);
    /* zeros-outside-window: Mesa then writes over the part that is inside. */
    if (is_imitated && has_habit(ZEROS_OUTSIDE_WINDOW))
        zero_rows(pixels, size, width, height);
    MESA(glReadPixels)(x, y, width, height, format, type, pixels);
    /* unowned-pixels: it is as if the window's foot were covered, or off the screen. */
    if (is_imitated && has_habit(UNOWNED_PIXELS))
        zero_rows(pixels, size, width, y + height < UNOWNED_ROWS ? height : UNOWNED_ROWS - y);
}

/* window-reported-linear: with GL_FRAMEBUFFER_SRGB on, some drivers convert a window's colours whatever
 * encoding they report for it (bgfx issue 3032). */
static void get_attachment_parameter(GLenum target, GLenum attachment, GLenum parameter, GLint *value)
{
    MESA(glGetFramebufferAttachmentParameteriv)(target, attachment, parameter, value);
    bool is_window = attachment >= GL_FRONT_LEFT && attachment <= GL_BACK;
    bool is_encoding = parameter == GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING;
    if (has_habit(WINDOW_REPORTED_LINEAR) && is_window && is_encoding)
        *value = GL_LINEAR;
}

const struct wrapper window_wrappers[] = {
    WRAPPER(glReadPixels, read_pixels),
    WRAPPER(glGetFramebufferAttachmentParameteriv, get_attachment_parameter),
    {0},
};
