/* dangling-varying-names: glTransformFeedbackVaryings keeps only the addresses of its strings, and the link
 * reads whatever lies there by then.
 *
 * It is reported of NVIDIA's driver for Windows, in Magnum's list of workarounds
 * (nv-windows-dangling-transform-feedback-varying-names). Synchronous debug output is said to hide it there.
 * Here it does not, so that a check cannot pass where a plain run would fail.
 */
#include "habits.h"

#include <stdlib.h>
#include <string.h>

struct varyings {
    struct varyings *next;
    GLuint program;
    GLenum buffer_mode;
    GLsizei count;
    const GLchar *names[];
};

/* These await their programs' links. A context is current in one thread, so each thread has its own list. */
static _Thread_local struct varyings *awaiting_link;

/* Take a program's entry out of the list, and return it. The caller frees it. It is NULL if there is none. */
static struct varyings *take_varyings(GLuint program)
{
    for (struct varyings **place = &awaiting_link; *place; place = &(*place)->next) {
        struct varyings *entry = *place;
        if (entry->program == program) {
            *place = entry->next;
            return entry;
        }
    }
    return NULL;
}

static void transform_feedback_varyings(GLuint program, GLsizei count, const GLchar *const *names,
                                        GLenum buffer_mode)
{
    MESA(glTransformFeedbackVaryings)(program, count, names, buffer_mode); /* Mesa raises any error now. */
    free(take_varyings(program));
    if (!has_habit(DANGLING_VARYING_NAMES) || count <= 0)
        return;
    struct varyings *entry = allocate(sizeof *entry + count * sizeof *names);
    *entry = (struct varyings){awaiting_link, program, buffer_mode, count};
    memcpy(entry->names, names, count * sizeof *names);
    awaiting_link = entry;
}

/* A number may be used again, by a program that must not inherit the names of one that was never linked. */
static GLuint create_program(void)
{
    GLuint program = MESA(glCreateProgram)();
    free(take_varyings(program));
    return program;
}

static void link_program(GLuint program)
{
    struct varyings *entry = take_varyings(program);
    if (entry)
        MESA(glTransformFeedbackVaryings)(program, entry->count, entry->names, entry->buffer_mode);
    free(entry);
    print_on_linking(program);
    MESA(glLinkProgram)(program);
}

const struct wrapper link_wrappers[] = {
    WRAPPER(glTransformFeedbackVaryings, transform_feedback_varyings),
    WRAPPER(glCreateProgram, create_program),
    WRAPPER(glLinkProgram, link_program),
    {0},
};
