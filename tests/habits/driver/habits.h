/* What the files of the library share. vendor.c says how it works. */
#pragma once

#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>
#include <stdbool.h>
#include <stddef.h>

#include "names.h" /* It is generated from names.py, and declares `enum habit`. */

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])

bool has_habit(enum habit habit);

/* Print a message to standard error, and abort. */
_Noreturn void crash(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Return memory that is filled with zeros. It never fails. */
void *allocate(size_t size);

/* MESA(glFinish)() calls Mesa's own function, which has no habits. */
#define MESA(function) ((__typeof__(&function))mesa_function(#function))
void *mesa_function(const char *name);
GLint mesa_integer(GLenum parameter);

/* A function that a program is given in place of Mesa's. Each list of them ends with an empty entry. */
struct wrapper {
    const char *name;
    void *function;
};

/* Make an entry of such a list. The compiler checks that the two functions have the same type. */
#define WRAPPER(function, replacement) {#function, (__typeof__(&function)){replacement}}

extern const struct wrapper buffer_wrappers[];
extern const struct wrapper extension_wrappers[];
extern const struct wrapper link_wrappers[];
extern const struct wrapper point_wrappers[];
extern const struct wrapper query_wrappers[];
extern const struct wrapper shader_wrappers[];
extern const struct wrapper window_wrappers[];

/* extensions.c */
GLint count_hidden_extensions(void);

/* points.c */
struct point_rounding {
    float steps_per_pixel; /* It is 0 if sizes are not rounded. */
    float bias;            /* This share of a step is added before the fraction is cut off. */
};
struct point_rounding point_rounding(void);
GLfloat point_size_as_given(GLfloat rounded);

/* printing.c */
void print_on_first_context(void);
void print_on_linking(GLuint program);
