/* A glslang.exe for Wine that hands its arguments to Linux's glslang, whose path is the macro GLSLANG.
 *
 * Wine can start a Linux program but gives its caller neither the output nor the exit code, so this passes both
 * on. The output goes through a stream in text mode, and so its lines end as they do on Windows.
 */
#include <stdio.h>
#include <windows.h>

static void *of_wine(const char *library, const char *name) {
    return GetProcAddress(GetModuleHandleA(library), name);
}

int main(int count, char **given) {
    char *(*unix_name)(const wchar_t *) = of_wine("kernel32", "wine_get_unix_file_name");
    int (*spawn)(char **, int waits) = of_wine("ntdll", "__wine_unix_spawnvp");

    char *words[64] = {"/bin/sh", "-c", "cd \"$0\" && \"$@\" >printed 2>&1", unix_name(L"."), GLSLANG};
    if (count > 58) return 2;
    memcpy(words + 5, given + 1, (count - 1) * sizeof *given);
    int code = spawn(words, TRUE);

    FILE *printed = fopen("printed", "rb");
    if (!printed) return 2;
    for (int letter; (letter = getc(printed)) != EOF;) putchar(letter);
    fclose(printed);
    remove("printed");
    return code;
}
