#include "base/percent.h"

void percent_encode(text *out, str plain, const char *special) {
    for (size_t i = 0; i < plain.size; i++) {
        char c = plain.data[i];
        if ((uint8_t)c < ' ' || c == '\x7f' || strchr(special, c))
            text_format(out, "%%%02X", (unsigned)c);
        else
            text_append_char(out, c);
    }
}

void percent_encode_path(text *out, str path) {
    percent_encode(out, path, " \"#%<>?[\\]^`{|}");
}

status percent_decode(arena *scope, str escaped, str *out) {
    text plain = {.scope = scope};
    for (size_t i = 0; i < escaped.size; i++) {
        bool may_be_escape = escaped.data[i] == '%' && i + 2 < escaped.size;
        int high = may_be_escape ? ascii_hex_value(escaped.data[i + 1]) : -1;
        int low = high >= 0 ? ascii_hex_value(escaped.data[i + 2]) : -1;
        text_append_char(&plain, (char)(low >= 0 ? high * 16 + low : escaped.data[i]));
        if (low >= 0) i += 2;
    }
    return text_finish(&plain, out);
}
