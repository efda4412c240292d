/* prints-to-stdout: a driver writes text of its own, behind Python's back.
 *
 * Mesa itself does so with printf, when MESA_EXTENSION_OVERRIDE names an extension that it cannot disable.
 * Apple's driver for the M1 is reported to write warnings to the terminal (RetopoFlow issue 1080).
 */
#include "habits.h"

#include <stdio.h>

/* This line is flushed, so it comes before anything that the program writes afterwards. */
void print_on_first_context(void)
{
    if (has_habit(PRINTS_TO_STDOUT)) {
        printf("habits driver: a context is current\n");
        fflush(stdout);
    }
}

/* This line is not. In a pipe it comes out when C's buffer is full, or when the process ends. */
void print_on_linking(GLuint program)
{
    if (has_habit(PRINTS_TO_STDOUT))
        printf("habits driver: linking program %u\n", program);
}
