/* How the size of a point is rounded. shaders.c does the same to gl_PointSize. */
#include "habits.h"

#include <math.h>

static _Thread_local GLfloat last_given, last_rounded;

struct point_rounding point_rounding(void)
{
    /* Apple's M1 is reported to draw only whole sizes (three.js issue 23968). The report does not say which
     * way it rounds, so there is a habit for each. */
    if (has_habit(POINTS_ROUNDED_TO_WHOLE))
        return (struct point_rounding){.steps_per_pixel = 1, .bias = 0.5f};
    if (has_habit(POINTS_CUT_TO_WHOLE))
        return (struct point_rounding){.steps_per_pixel = 1};
    /* Mesa's radeonsi, for AMD's GPUs, cuts the size that glPointSize is given down to eighths. */
    if (has_habit(POINTS_CUT_TO_EIGHTHS))
        return (struct point_rounding){.steps_per_pixel = 8};
    /* This is no fault in a driver that reports a granularity of 1/8. It is what OpenGL asks of one. */
    if (has_habit(POINTS_ROUNDED_TO_EIGHTHS))
        return (struct point_rounding){.steps_per_pixel = 8, .bias = 0.5f};
    return (struct point_rounding){0};
}

/* A driver rounds when it draws, so a query of GL_POINT_SIZE must not show the rounding. */
GLfloat point_size_as_given(GLfloat rounded)
{
    return rounded == last_rounded ? last_given : rounded;
}

static void point_size(GLfloat size)
{
    struct point_rounding rounding = point_rounding();
    if (rounding.steps_per_pixel && size > 0) {
        float steps = fmaxf(floorf(size * rounding.steps_per_pixel + rounding.bias), 1);
        last_given = size;
        last_rounded = size = steps / rounding.steps_per_pixel;
    }
    MESA(glPointSize)(size);
}

const struct wrapper point_wrappers[] = {
    WRAPPER(glPointSize, point_size),
    {0},
};
