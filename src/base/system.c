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
    char *next = text_extend(out, 2 * UUID_SIZE + 4);
    for (size_t i = 0; next && i < UUID_SIZE; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) *next++ = '-';
        *next++ = digits[bytes[i] >> 4];
        *next++ = digits[bytes[i] & 0xF];
    }
}

status random_uuids(ctx *cx, arena *scope, size_t count, str *out) {
    enum { AT_ONCE = 16 }; /* getentropy gives at most 256 bytes */
    uint8_t drawn[AT_ONCE][UUID_SIZE];
    for (size_t i = 0; i < count; i++) {
        if (i % AT_ONCE == 0 && getentropy(drawn, size_min(AT_ONCE, count - i) * UUID_SIZE) != 0)
            return fail(cx, ERR_INTERNAL_ERROR, NOWHERE, "The system gave no random bytes.");
        uint8_t *bytes = drawn[i % AT_ONCE];
        bytes[6] = (bytes[6] & 0x0F) | 0x40; /* the version */
        bytes[8] = (bytes[8] & 0x3F) | 0x80; /* the variant */
        text spelling = {.scope = scope};
        uuid_write(&spelling, bytes);
        TRY(text_finish(&spelling, &out[i]));
    }
    return OK;
}

status random_uuid(ctx *cx, arena *scope, str *out) {
    return random_uuids(cx, scope, 1, out);
}
