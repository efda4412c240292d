/* The entry points of a glvnd vendor library, for both EGL and GLX.
 *
 * glvnd asks a vendor for the address of each OpenGL function. This vendor lets Mesa do all the work, except
 * that it answers with a wrapper where it has one. GLPORTS_HABITS names the habits that are on, with commas
 * between them. While none is, each wrapper only passes its call on.
 */
#include "habits.h"

#include <dlfcn.h>
#include <glvnd/libeglabi.h>
#include <glvnd/libglxabi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static bool habits_on[HABIT_COUNT];

/* Mesa's EGL and its GLX give the same OpenGL functions, so either will do in a process that has both. */
static void *(*mesa_egl_lookup)(const char *name);
static void *(*mesa_glx_lookup)(const GLubyte *name);

bool has_habit(enum habit habit)
{
    return habits_on[habit];
}

void crash(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("habits driver: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

void *allocate(size_t size)
{
    void *memory = calloc(size ? size : 1, 1);
    if (!memory)
        crash("there is no memory for %zu bytes", size);
    return memory;
}

void *mesa_function(const char *name)
{
    return mesa_glx_lookup ? mesa_glx_lookup((const GLubyte *)name) : mesa_egl_lookup(name);
}

GLint mesa_integer(GLenum parameter)
{
    GLint value = 0;
    MESA(glGetIntegerv)(parameter, &value);
    return value;
}

static enum habit habit_named(const char *name)
{
    static const char *const names[] = {HABIT_NAMES};
    for (enum habit habit = 0; habit < HABIT_COUNT; habit++)
        if (strcmp(name, names[habit]) == 0)
            return habit;
    crash("there is no habit called %s", name);
}

__attribute__((constructor)) static void read_habits(void)
{
    const char *variable = getenv("GLPORTS_HABITS");
    char *rest = strdupa(variable ? variable : "");
    for (char *name; (name = strsep(&rest, ","));)
        if (*name)
            habits_on[habit_named(name)] = true;
}

static void *wrapper_named(const char *name)
{
    static const struct wrapper *const lists[] = {
        buffer_wrappers, extension_wrappers, link_wrappers, point_wrappers,
        query_wrappers, shader_wrappers, window_wrappers,
    };
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (const struct wrapper *wrapper = lists[list]; wrapper->name; wrapper++)
            if (strcmp(name, wrapper->name) == 0)
                return wrapper->function;
    return NULL;
}

/* glvnd asks for each OpenGL function once, when the first context is made current. So one of them can stand
 * for that moment. Loading is too early: an X server loads the library too, and its stdout is a pipe. */
static void note_lookup(const char *name)
{
    if (strcmp(name, "glClear") == 0)
        print_on_first_context();
}

static void *egl_lookup(const char *name)
{
    note_lookup(name);
    void *wrapper = wrapper_named(name);
    return wrapper ? wrapper : mesa_egl_lookup(name);
}

static void *glx_lookup(const GLubyte *name)
{
    note_lookup((const char *)name);
    void *wrapper = wrapper_named((const char *)name);
    return wrapper ? wrapper : mesa_glx_lookup(name);
}

/* A failure is a crash, because glvnd would otherwise go on quietly with a vendor that has no habits. */
static void *mesa_entry_point(const char *library_name, const char *name)
{
    void *library = dlopen(library_name, RTLD_LAZY);
    void *entry_point = library ? dlsym(library, name) : NULL;
    if (!entry_point)
        crash("Mesa could not be loaded: %s", dlerror());
    return entry_point;
}

EXPORTED EGLBoolean __egl_Main(uint32_t version, const __EGLapiExports *exports, __EGLvendorInfo *vendor,
                               __EGLapiImports *imports)
{
    __PFNEGLMAINPROC mesa_main = mesa_entry_point("libEGL_mesa.so.0", __EGL_MAIN_PROTO_NAME);
    if (!mesa_main(version, exports, vendor, imports))
        return EGL_FALSE;
    mesa_egl_lookup = imports->getProcAddress;
    imports->getProcAddress = egl_lookup;
    return EGL_TRUE;
}

EXPORTED Bool __glx_Main(uint32_t version, const __GLXapiExports *exports, __GLXvendorInfo *vendor,
                         __GLXapiImports *imports)
{
    __PFNGLXMAINPROC mesa_main = mesa_entry_point("libGLX_mesa.so.0", __GLX_MAIN_PROTO_NAME);
    if (!mesa_main(version, exports, vendor, imports))
        return False;
    mesa_glx_lookup = imports->getProcAddress;
    imports->getProcAddress = glx_lookup;
    return True;
}
