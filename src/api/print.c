/* print.c: what a front end needs to talk to people: other people's text as text, and names for misspelt ones. */
#include "base/spelling.h"
#include "hitherto.h"

#include <unistd.h>

enum { BLOCK_BYTES = 64 };

/* The length of the well-formed UTF-8 sequence for a character from U+00A0 up, or 0. The lower ones are controls. */
static size_t printable_sequence(const unsigned char *text, size_t size) {
    if (text[0] < 0xC2 || text[0] > 0xF4) return 0;
    size_t length = 2 + (size_t)(text[0] >= 0xE0) + (size_t)(text[0] >= 0xF0);
    if (length > size) return 0;
    for (size_t i = 1; i < length; i++)
        if ((text[i] & 0xC0) != 0x80) return 0;
    bool too_low = ((text[0] == 0xC2 || text[0] == 0xE0) && text[1] < 0xA0) || (text[0] == 0xF0 && text[1] < 0x90);
    return too_low ? 0 : length;
}

static bool is_plain(unsigned char byte) {
    return (byte >= ' ' && byte <= '~') | (byte == '\n') | (byte == '\t');
}

/* Goes by whole blocks, which the compiler tests with vector instructions. */
static size_t skip_plain_blocks(const unsigned char *bytes, size_t at, size_t size) {
    for (; size - at > BLOCK_BYTES; at += BLOCK_BYTES) {
        uint8_t others = 0;
        for (size_t i = 0; i < BLOCK_BYTES; i++)
            others |= !is_plain(bytes[at + i]);
        if (others) break;
    }
    return at;
}

/* Each stand-in is one column wide, as the grid took its character to be. */
void hitherto_print_text(FILE *out, const char *text, size_t size) {
    const unsigned char *bytes = (const unsigned char *)text;
    size_t written = 0;
    for (size_t at = 0, next_block = 0; at < size;) {
        if (at >= next_block) {
            at = skip_plain_blocks(bytes, at, size);
            next_block = at + BLOCK_BYTES;
        }
        unsigned char byte = bytes[at];
        size_t length = is_plain(byte) ? 1 : printable_sequence(bytes + at, size - at);
        at += length;
        if (length > 0) continue;
        (void)fwrite(text + written, 1, at - written, out);
        if (byte < ' ')
            (void)fprintf(out, "\xE2\x90%c", 0x80 + byte); /* from Unicode's Control Pictures */
        else
            (void)fputs("\xEF\xBF\xBD", out);
        bool is_two_byte_control = byte == 0xC2 && at + 1 < size && (bytes[at + 1] & 0xC0) == 0x80;
        at += is_two_byte_control ? 2 : 1;
        written = at;
    }
    (void)fwrite(text + written, 1, size - written, out);
}

/* Data that goes to a file or another program keeps its bytes. */
void hitherto_print_data(const char *text, size_t size) {
    if (isatty(STDOUT_FILENO))
        hitherto_print_text(stdout, text, size);
    else
        (void)fwrite(text, 1, size, stdout);
}

void hitherto_suggest(const char *written, size_t size, const char *known, char *sentence, size_t capacity) {
    suggestion meant = {{written, size}};
    suggest_words(&meant, known);
    (void)snprintf(sentence, capacity, "%s", meant.sentence);
}
