#include "base/system.h"

#include <time.h>
#include <unistd.h>

int64_t microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

struct timespec time_after(int64_t microseconds) {
    int64_t then = microseconds_now() + int64_min(microseconds, INT64_MAX / 2);
    return (struct timespec){then / 1000000, then % 1000000 * 1000};
}

void uuid_write(text *out, const uint8_t bytes[UUID_SIZE]) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < UUID_SIZE; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) text_append_char(out, '-');
        text_append_char(out, digits[bytes[i] >> 4]);
        text_append_char(out, digits[bytes[i] & 0xF]);
    }
}

status random_uuid(ctx *cx, arena *scope, str *out) {
    uint8_t bytes[UUID_SIZE];
    if (getentropy(bytes, sizeof bytes) != 0)
        return fail(cx, ERR_INTERNAL_ERROR, NOWHERE, "The system gave no random bytes.");
    bytes[6] = (bytes[6] & 0x0F) | 0x40; /* the version */
    bytes[8] = (bytes[8] & 0x3F) | 0x80; /* the variant */
    text spelling = {.scope = scope};
    uuid_write(&spelling, bytes);
    return text_finish(&spelling, out);
}
