/* path.h: paths such as $.a['b c'][0], and reading many of them in one pass over a document. */
#pragma once

#include "value/json/scan.h"

typedef enum step_kind { STEP_KEY, STEP_INDEX, STEP_EVERY_ELEMENT } step_kind;

typedef struct json_step {
    step_kind kind;
    str key;
    size_t index;
} json_step;

typedef LIST(json_step) json_path;

typedef enum path_dialect {
    PATH_OF_JSON,    /* has [*], and ignores spaces before a key */
    PATH_OF_VARIANT, /* has ["key"], and empty keys */
} path_dialect;

/* The path borrows the text. */
MUST_USE status json_path_parse(arena *scope, str written, path_dialect dialect, json_path *out, bool *is_valid);

/* Paths without [*], merged where they start alike. Node 0 is the root, so 0 also marks a missing link. */
typedef struct path_node {
    json_step step;
    size_t first_child, next_sibling, child_count;
    uint64_t child_key_sizes;       /* a bit for each, modulo 64 */
    uint64_t lead[2], lead_mask[2]; /* the bytes of "key": if it is short and plain; otherwise the mask is empty */
} path_node;

typedef LIST(path_node) path_tree;

MUST_USE status path_tree_add(arena *scope, path_tree *tree, json_path path, size_t *node);

/* Takes one value. found[node] becomes the spelling of what that path leads to, or has no data if it leads nowhere.
 * Of two members with one key, the first counts. */
void path_tree_extract(const path_tree *tree, json_cursor *in, str *found);

/* The same for up to `most` elements of an indexed array, from the one after `*mark`, which is moved on. Each one's
 * `found` lies `stride` after the last. Gives their number. */
size_t path_tree_extract_elements(const path_tree *tree, const json_cursor *in, const json_mark **mark, str *found,
                                  size_t stride, size_t most);

/* Moves to one member or element of the next value, if there is one. Only that may then be taken. */
bool json_seek(json_cursor *in, const json_step *step);
