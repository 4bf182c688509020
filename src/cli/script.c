/* script.c: cuts text into statements as it arrives. */
#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t skip_spaces(const shell *sh, size_t at) {
    while (at < sh->pending_size && isspace((unsigned char)sh->pending[at]))
        at++;
    return at;
}

static bool append_pending(shell *sh, const char *text, size_t size) {
    char *grown = realloc(sh->pending, sh->pending_size + size + 1);
    if (!grown) return complain_of_memory();
    memcpy(grown + sh->pending_size, text, size);
    sh->pending = grown;
    sh->pending_size += size;
    return true;
}

/* Leaves pending what follows the last semicolon, or after a failure nothing. */
static bool run_complete_statements(shell *sh) {
    size_t start = skip_spaces(sh, 0), length;
    bool succeeded = true;
    while (succeeded && (length = hitherto_statement_length(sh->pending + start, sh->pending_size - start))) {
        succeeded = run_statement(sh, sh->pending + start, length);
        start = skip_spaces(sh, start + length);
    }
    if (succeeded && sh->pending_size - start > MAX_SQL_BYTES)
        succeeded = complain("[LIMIT_EXCEEDED] A statement cannot be longer than %d bytes.", MAX_SQL_BYTES);
    sh->pending_size = succeeded ? sh->pending_size - start : 0;
    if (start > 0) memmove(sh->pending, sh->pending + start, sh->pending_size);
    return succeeded;
}

bool script_feed(shell *sh, const char *text, size_t size) {
    bool only_continues = sh->pending_size > 0 && !memchr(text, ';', size);
    return append_pending(sh, text, size) && (only_continues || run_complete_statements(sh));
}

bool script_finish(shell *sh) {
    size_t size = sh->pending_size;
    sh->pending_size = 0;
    return size == 0 || run_statement(sh, sh->pending, size);
}

static bool check_encoding(const char *name, const char *start, size_t size) {
    if (size < 2) return true;
    bool has_mark = memcmp(start, "\xFF\xFE", 2) == 0 || memcmp(start, "\xFE\xFF", 2) == 0;
    if (!has_mark && !memchr(start, '\0', 2)) return true;
    return complain("[FAILED_READ_FILE] %s starts as UTF-16 does. Save it as UTF-8.", name);
}

/* An unfinished statement is searched from its start each time, so it is left to double while more keeps coming. */
static bool is_worth_waiting(const shell *sh, int input, size_t searched) {
    enum { BYTES_SEARCHED_IN_A_MILLISECOND = 256 << 10 };
    if (sh->pending_size >= 2 * searched || sh->pending_size > MAX_SQL_BYTES) return false;
    return poll(&(struct pollfd){input, POLLIN}, 1, (int)(searched / BYTES_SEARCHED_IN_A_MILLISECOND)) > 0;
}

bool script_read(shell *sh, int input, const char *name) {
    enum { BLOCK_BYTES = 256 << 10 };
    char block[BLOCK_BYTES];
    for (size_t searched = 0, blocks = 0;; blocks++) {
        ssize_t size = read(input, block, sizeof block);
        if (size < 0) return complain("[FAILED_READ_FILE] Cannot read %s: %s.", name, strerror(errno));
        if (size == 0) return sh->pending_size == 0 || (run_complete_statements(sh) && script_finish(sh));
        if (blocks == 0 && !check_encoding(name, block, (size_t)size)) return false;
        if (!append_pending(sh, block, (size_t)size)) return false;
        if (is_worth_waiting(sh, input, searched)) continue;
        if (!run_complete_statements(sh)) return false;
        searched = sh->pending_size;
    }
}
