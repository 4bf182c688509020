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
    if (!next) return;
#pragma GCC unroll 16
    for (size_t i = 0; i < UUID_SIZE; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) *next++ = '-';
        *next++ = digits[bytes[i] >> 4];
        *next++ = digits[bytes[i] & 0xF];
    }
}

status uuid_of_random_bytes(arena *scope, uint8_t bytes[UUID_SIZE], str *out) {
    bytes[6] = (bytes[6] & 0x0F) | 0x40; /* the version */
    bytes[8] = (bytes[8] & 0x3F) | 0x80; /* the variant */
    text spelling = {.scope = scope};
    uuid_write(&spelling, bytes);
    return text_finish(&spelling, out);
}

status random_bytes(ctx *cx, void *out, size_t size) {
    return getentropy(out, size) == 0 ? OK : fail(cx, ERR_INTERNAL_ERROR, NOWHERE, "The system gave no random bytes.");
}

status random_uuid(ctx *cx, arena *scope, str *out) {
    uint8_t bytes[UUID_SIZE];
    TRY(random_bytes(cx, bytes, sizeof bytes));
    return uuid_of_random_bytes(scope, bytes, out);
}
