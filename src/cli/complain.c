/* complain.c: telling the user what went wrong. */
#include "cli/cli.h"

#include <stdarg.h>
#include <string.h>

bool complain(const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fflush(stdout);
    hitherto_print_text(stderr, message, strlen(message));
    (void)fputc('\n', stderr);
    return false;
}

bool complain_of_memory(void) {
    return complain("[OUT_OF_MEMORY] The system has no memory left.");
}

bool check(hitherto_error *error) {
    if (!error) return true;
    complain("%s", error->message);
    hitherto_error_free(error);
    return false;
}
