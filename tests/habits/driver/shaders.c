/* Habits of a shader compiler and of the hardware, which are imitated by adding to a shader's text.
 *
 * Macros go in after the #version line, and a new main() may go at the end. A macro is not expanded within
 * itself, so each can use the built-in that it replaces. The additions lie between two marks, by which they
 * are taken out again when a program asks for the text.
 */
#include "habits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPENING_MARK "/* The habits driver has added this. */\n"
#define CLOSING_MARK "/* Its addition ends here. */"

/* rough-sine: GLSL promises nothing of sin and cos. The Direct3D 11 specification allows an error of 0.0008,
 * and desktop GPUs are built to that. wrong-sine is reported of no driver: it shows that the bound holds. */
static void add_sine(FILE *output)
{
    if (!has_habit(ROUGH_SINE) && !has_habit(WRONG_SINE))
        return;
    const char *factor = has_habit(ROUGH_SINE) ? "0.99925" : "0.999";
    fprintf(output, "#define sin(angle) (sin(angle) * %s)\n", factor);
    fprintf(output, "#define cos(angle) (cos(angle) * %s)\n", factor);
}

/* rough-normalize: a GPU may work these out from an inversesqrt, which the GLSL specification allows to be
 * off by 2 units in the last place ("Range and Precision"). */
static void add_normalize(FILE *output, const char *source)
{
    /* The error is that of a float, so it is too large for a double. */
    if (!has_habit(ROUGH_NORMALIZE) || strstr(source, "double") || strstr(source, "dvec"))
        return;
    fputs("#define normalize(vector) (normalize(vector) * 1.0000001)\n", output);
    if (!strstr(source, ".length")) /* The macro would also take an array's method of that name. */
        fputs("#define length(vector) (length(vector) * 0.9999999)\n", output);
}

/* reversed-invocations: OpenGL leaves the order of invocations open. llvmpipe's is tidy and a GPU's is not,
 * so each invocation is given the numbers of the one at the other end. */
static void add_reversal(FILE *output)
{
    fputs("#define gl_WorkGroupID (gl_NumWorkGroups - 1u - gl_WorkGroupID)\n"
          "#define gl_LocalInvocationID (gl_WorkGroupSize - 1u - gl_LocalInvocationID)\n"
          "#define gl_GlobalInvocationID (gl_NumWorkGroups * gl_WorkGroupSize - 1u - gl_GlobalInvocationID)\n"
          "#define gl_LocalInvocationIndex "
          "(gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z - 1u - gl_LocalInvocationIndex)\n",
          output);
}

/* The new main() calls the shader's own, and then rounds the point's size as points.c says. */
static void add_rounding_main(FILE *output)
{
    struct point_rounding rounding = point_rounding();
    int steps = (int)rounding.steps_per_pixel;
    fprintf(output,
            "#undef main\n"
            "void main() {\n"
            "    main_before_rounding();\n"
            "    gl_PointSize = max(floor(gl_PointSize * %d.0 + %s), 1.0) / %d.0;\n"
            "}\n",
            steps, rounding.bias ? "0.5" : "0.0", steps);
}

/* Where the macros go, and the number that a #line must give there to keep the shader's own numbering. */
struct insertion {
    size_t offset;
    int line;
};

static struct insertion find_insertion(const char *source)
{
    int number = 1, version;
    for (const char *line = source, *end; (end = strchr(line, '\n')); line = end + 1, number++) {
        const char *start = line + strspn(line, " \t");
        if (*start == '#' && sscanf(start, "# version %d", &version) == 1) {
            /* Before GLSL 3.30, #line gives its own number. Since then, and in ES, it gives the next. */
            bool names_next_line = version >= 300 || version == 100;
            return (struct insertion){end + 1 - source, number + names_next_line};
        }
    }
    return (struct insertion){0};
}

/* Return the text that Mesa is to compile, which the caller frees. */
static char *with_additions(const char *source, GLint stage)
{
    bool rounds_points = stage == GL_VERTEX_SHADER && point_rounding().steps_per_pixel &&
                         strstr(source, "gl_PointSize") && strstr(source, "main");
    struct insertion insertion = find_insertion(source);
    char *text;
    size_t size;
    FILE *output = open_memstream(&text, &size);
    if (!output)
        crash("there is no memory for a shader's text");

    fwrite(source, 1, insertion.offset, output);
    fputs(OPENING_MARK, output);
    add_sine(output);
    add_normalize(output, source);
    if (stage == GL_COMPUTE_SHADER && has_habit(REVERSED_INVOCATIONS))
        add_reversal(output);
    if (rounds_points)
        fputs("#define main main_before_rounding\n", output);
    fprintf(output, "#line %d\n" CLOSING_MARK, insertion.line);
    fputs(source + insertion.offset, output);
    if (rounds_points) {
        fputs(OPENING_MARK, output);
        add_rounding_main(output);
        fputs(CLOSING_MARK, output);
    }
    fclose(output);
    return text;
}

/* Return a shader's text as the program gave it, which the caller frees. */
static char *without_additions(GLuint shader)
{
    GLint size = 0;
    MESA(glGetShaderiv)(shader, GL_SHADER_SOURCE_LENGTH, &size);
    char *text = allocate(size + 1);
    MESA(glGetShaderSource)(shader, size, NULL, text);
    for (char *start; (start = strstr(text, OPENING_MARK));) {
        const char *rest = strstr(start, CLOSING_MARK) + strlen(CLOSING_MARK);
        memmove(start, rest, strlen(rest) + 1);
    }
    return text;
}

static void shader_source(GLuint shader, GLsizei count, const GLchar *const *parts, const GLint *lengths)
{
    /* Mesa first gets the call as it is. It raises any error, and joins the parts. */
    MESA(glShaderSource)(shader, count, parts, lengths);
    if (!MESA(glIsShader)(shader))
        return;
    char *source = without_additions(shader);
    GLint stage;
    MESA(glGetShaderiv)(shader, GL_SHADER_TYPE, &stage);
    char *edited = with_additions(source, stage);
    MESA(glShaderSource)(shader, 1, (const GLchar *const *)&edited, NULL);
    free(edited);
    free(source);
}

static void get_shader_parameter(GLuint shader, GLenum parameter, GLint *value)
{
    MESA(glGetShaderiv)(shader, parameter, value);
    if (parameter == GL_SHADER_SOURCE_LENGTH && MESA(glIsShader)(shader) && *value) {
        char *source = without_additions(shader);
        *value = strlen(source) + 1;
        free(source);
    }
}

static void get_shader_source(GLuint shader, GLsizei room, GLsizei *length, GLchar *destination)
{
    MESA(glGetShaderSource)(shader, room, length, destination);
    if (room > 0 && MESA(glIsShader)(shader)) {
        char *source = without_additions(shader);
        snprintf(destination, room, "%s", source);
        if (length)
            *length = strlen(destination);
        free(source);
    }
}

const struct wrapper shader_wrappers[] = {
    WRAPPER(glShaderSource, shader_source),
    WRAPPER(glGetShaderiv, get_shader_parameter),
    WRAPPER(glGetShaderSource, get_shader_source),
    {0},
};
