/* index.h: where a document's brackets, colons and commas are, found with vector instructions.
 * Making an index also proves that the document is one strict RFC 8259 array or object, so a cursor that has one
 * jumps over values unread. A refusal proves nothing: the cursor then reads every byte, and it alone says what is
 * wrong. Refused too are documents that are too large, and those with an escape in a key. */
#pragma once

#include "base/cpu.h"
#include "base/text.h"

/* A character that is outside any string, under its offset. */
typedef uint32_t json_mark;

enum { MARK_CHARACTER_BITS = 8, LONGEST_INDEXED_DOCUMENT = (1 << 24) - 128, MOST_MARKS = 1 << 20 };

typedef struct json_index {
    const struct index_kernels *kernels;
    json_mark *marks;
    uint32_t *spans; /* for each mark that opens a container, how many marks later it closes */
    size_t capacity;

    str run; /* the last that was listed, even if its documents have since been listed alone */

    /* Of the text that was listed last. */
    const char *text, *unclaimed_text, *text_end;
    const json_mark *unclaimed; /* absent once the text has been refused */
    bool has_spaces, has_escapes, has_exponents;
    bool is_ascii; /* otherwise it may not even be UTF-8 */
} json_index;

typedef struct index_kernels {
    /* Checks the tokens, and lists the marks, of a document or of several that lie end to end. */
    void (*list)(json_index *index, str text);

    /* Gives the first mark of a document in the listed text, or NULL to refuse it. Documents come in order.
     * With `proves_keys`, it also refuses where keys.h cannot vouch for an object. */
    const json_mark *(*claim)(json_index *index, str document, bool proves_keys);
} index_kernels;

DECLARE_KERNELS(index_kernels)

/* For one document after another. None has more marks than bytes. */
MUST_USE status json_index_create(arena *scope, isa_level isa, size_t most_marks, json_index *out);

/* Short documents fill the kernels' vectors only if they are listed together, in runs of about this size. */
enum { JSON_RUN_BYTES = 8 << 10 };

/* Whether the document lies outside the last run, so that it may start a new one. */
static inline bool json_index_needs_run(const json_index *index, str document) {
    return (uintptr_t)document.data - (uintptr_t)index->run.data >= index->run.size;
}

static inline void json_index_list_run(json_index *index, str run) {
    index->run = run;
    index->kernels->list(index, run);
}

static inline bool json_index_covers(const json_index *index, str document) {
    return (uintptr_t)document.data >= (uintptr_t)index->unclaimed_text &&
           (uintptr_t)document.data + document.size <= (uintptr_t)index->text_end;
}

static inline char mark_character(json_mark mark) {
    return (char)(mark & UINT8_MAX);
}

static inline bool mark_opens(json_mark mark) {
    return (mark_character(mark) | ('[' ^ '{')) == '{';
}

static inline const char *mark_place(const json_index *index, json_mark mark) {
    return index->text + (mark >> MARK_CHARACTER_BITS);
}

static inline const json_mark *closer_of(const json_index *index, const json_mark *opener) {
    return opener + index->spans[opener - index->marks];
}

/* The key or scalar between a mark and the next, as it is spelt; empty if there is none. */
static inline str spelling_after(const json_index *index, const json_mark *mark) {
    const char *start = mark_place(index, mark[0]) + 1, *end = mark_place(index, mark[1]);
    if (index->has_spaces) {
        while ((uint8_t)*start <= ' ')
            start++;
        while (end > start && (uint8_t)end[-1] <= ' ')
            end--;
    }
    return (str){start, (size_t)(end - start)};
}

/* Without its quotes. */
static inline str key_after(const json_index *index, const json_mark *mark) {
    str spelling = spelling_after(index, mark);
    return (str){spelling.data + 1, spelling.size - 2};
}

/* The comma or closer that follows the value after `mark`. */
static inline const json_mark *past_value_after(const json_index *index, const json_mark *mark) {
    return mark_opens(mark[1]) ? closer_of(index, mark + 1) + 1 : mark + 1;
}

static inline bool is_empty_container(const json_index *index, const json_mark *opener) {
    return closer_of(index, opener) == opener + 1 && spelling_after(index, opener).size == 0;
}
