#include "value/json/path.h"

#include "value/json/tokens.h"
#include "value/temporal_scanner.h"

static str scan_until(scanner *in, char one, char other) {
    const char *start = in->next;
    while (!scan_ended(in) && *in->next != one && *in->next != other)
        in->next++;
    return (str){start, (size_t)(in->next - start)};
}

static bool scan_step(scanner *in, path_dialect dialect, json_step *out) {
    bool is_json = dialect == PATH_OF_JSON;
    if (scan_char(in, '.')) {
        if (is_json) scan_spaces(in);
        out->key = scan_until(in, '.', '[');
        return out->key.size > 0 && !(is_json && out->key.data[0] == '*');
    }
    if (!scan_char(in, '[')) return false;
    if (scan_char(in, '\'') || (!is_json && scan_char(in, '"'))) {
        char quote = in->next[-1];
        out->key = scan_until(in, quote, quote);
        if (is_json && (out->key.size == 0 || str_is(out->key, "*"))) return false;
        return scan_char(in, quote) && scan_char(in, ']');
    }
    int64_t index = 0;
    out->kind = is_json && scan_char(in, '*') ? STEP_EVERY_ELEMENT : STEP_INDEX;
    if (out->kind == STEP_INDEX && (!scan_digits(in, 1, 18, &index) || (!is_json && index > INT32_MAX))) return false;
    out->index = (size_t)index;
    return scan_char(in, ']');
}

status json_path_parse(arena *scope, str written, path_dialect dialect, json_path *out, bool *is_valid) {
    scanner in = scanner_of(written);
    *out = (json_path){0};
    *is_valid = scan_char(&in, '$');
    while (*is_valid && !scan_ended(&in)) {
        json_step step = {.kind = STEP_KEY};
        *is_valid = scan_step(&in, dialect, &step);
        TRY(PUSH(scope, out, step));
    }
    return OK;
}

HOT size_t find_child(const path_tree *tree, size_t parent, const json_step *step) {
    size_t child = tree->items[parent].first_child;
    for (; child; child = tree->items[child].next_sibling) {
        const json_step *known = &tree->items[child].step;
        if (known->kind == step->kind && known->index == step->index && json_same_key(known->key, step->key)) break;
    }
    return child;
}

static path_node node_of(json_step step) {
    path_node node = {.step = step};
    size_t size = step.key.size + STR("\"\":").size;
    if (step.key.size == 0 || size > sizeof node.lead) return node;
    const char *key_end = step.key.data + step.key.size;
    if (find_special(step.key.data, key_end, '"') != key_end) return node;
    char *lead = (char *)node.lead;
    lead[0] = lead[size - 2] = '"';
    lead[size - 1] = ':';
    memcpy(lead + 1, step.key.data, step.key.size);
    memset(node.lead_mask, UINT8_MAX, size);
    return node;
}

HOT bool has_lead(const path_node *node, const char *at, const char *end) {
    uint64_t words[2];
    if (!node->lead_mask[0] || end - at < (ptrdiff_t)sizeof words) return false;
    memcpy(words, at, sizeof words);
    return (words[0] & node->lead_mask[0]) == node->lead[0] && (words[1] & node->lead_mask[1]) == node->lead[1];
}

status path_tree_add(arena *scope, path_tree *tree, json_path path, size_t *node) {
    if (tree->count == 0) TRY(PUSH(scope, tree, (path_node){0}));
    *node = 0;
    for (size_t i = 0; i < path.count; i++) {
        size_t child = find_child(tree, *node, &path.items[i]);
        if (!child) {
            child = tree->count;
            TRY(PUSH(scope, tree, node_of(path.items[i])));
            size_t *link = &tree->items[*node].first_child;
            while (*link)
                link = &tree->items[*link].next_sibling;
            *link = child;
            tree->items[*node].child_count++;
            tree->items[*node].child_key_sizes |= UINT64_C(1) << path.items[i].key.size % 64;
        }
        *node = child;
    }
    return OK;
}

static const char *after_searched_container(const path_tree *tree, size_t node, json_cursor *in, const char *at,
                                            str *found);

HOT const char *after_node(const path_tree *tree, size_t node, json_cursor *in, const char *start, str *found) {
    bool is_searched = tree->items[node].first_child && (*start == '{' || *start == '[');
    const char *at = is_searched ? after_searched_container(tree, node, in, start, found) : after_value(in, start);
    found[node] = (str){start, at ? (size_t)(at - start) : 0};
    return at;
}

/* Inlined once for objects and once for arrays. */
HOT const char *after_items(const path_tree *tree, size_t node, json_cursor *in, const char *at, char closer,
                            str *found) {
    const char *end = in->end;
    json_step step = {.kind = closer == '}' ? STEP_KEY : STEP_INDEX};
    size_t expected = tree->items[node].first_child; /* paths tend to be listed in the order of the members */
    key_proof proof;
    key_proof_start(&proof);
    at = after_opener(in, at);
    for (bool has_item = at && *at != closer; has_item; has_item = has_next_item(&at, end)) {
        in->next = at;
        size_t child = expected;
        if (step.kind == STEP_KEY && has_lead(&tree->items[expected], at, end)) {
            step.key = tree->items[expected].step.key;
            at += step.key.size + STR("\"\":").size;
        } else {
            if (step.kind == STEP_KEY) at = after_key(in, at, &step.key);
            if (!at) return NULL;
            child = find_child(tree, node, &step);
        }
        if (step.kind == STEP_KEY && in->proves_keys && !key_proof_add(&proof, step.key)) return NULL;
        at = after_space(at, end);
        if (!at) return NULL;
        if (child) expected = tree->items[child].next_sibling;
        at = child && !found[child].data ? after_node(tree, child, in, at, found) : after_value(in, at);
        step.index += step.kind == STEP_INDEX;
    }
    return after_closer(in, at, closer);
}

static const char *after_searched_container(const path_tree *tree, size_t node, json_cursor *in, const char *at,
                                            str *found) {
    return *at == '{' ? after_items(tree, node, in, at, '}', found) : after_items(tree, node, in, at, ']', found);
}

/* The same search through an index, which can stop once it has what it wants. */
static str search_marks(const path_tree *tree, size_t node, const json_index *index, const json_mark *opener,
                        str *found);

HOT str spelling_of_container(const json_index *index, const json_mark *opener) {
    const char *start = mark_place(index, *opener);
    return (str){start, (size_t)(mark_place(index, *closer_of(index, opener)) - start) + 1};
}

HOT void search_item_marks(const path_tree *tree, size_t node, const json_index *index, const json_mark *mark,
                           step_kind kind, str *found) {
    const path_node *nodes = tree->items;
    const json_mark *closer = closer_of(index, mark);
    size_t expected = nodes[node].first_child, missing = nodes[node].child_count;
    if (is_empty_container(index, mark)) return;
    for (size_t position = 0; mark != closer; position++, mark = past_value_after(index, mark)) {
        size_t child = expected;
        if (kind == STEP_INDEX) {
            child = find_child(tree, node, &(json_step){.kind = kind, .index = position});
        } else {
            str key = key_after(index, mark++);
            if (!(nodes[node].child_key_sizes >> key.size % 64 & 1)) continue;
            if (!has_lead(&nodes[expected], key.data - 1, index->text_end))
                child = find_child(tree, node, &(json_step){.kind = kind, .key = key});
        }
        if (!child || found[child].data) continue;
        if (!mark_opens(mark[1]))
            found[child] = spelling_after(index, mark);
        else
            found[child] = search_marks(tree, child, index, mark + 1, found);
        if (--missing == 0) return;
        expected = nodes[child].next_sibling;
    }
}

HOT str search_container(const path_tree *tree, size_t node, const json_index *index, const json_mark *opener,
                         str *found) {
    if (tree->items[node].first_child) {
        if (mark_character(*opener) == '{')
            search_item_marks(tree, node, index, opener, STEP_KEY, found);
        else
            search_item_marks(tree, node, index, opener, STEP_INDEX, found);
    }
    return spelling_of_container(index, opener);
}

static str search_marks(const path_tree *tree, size_t node, const json_index *index, const json_mark *opener,
                        str *found) {
    return search_container(tree, node, index, opener, found);
}

bool json_seek(json_cursor *in, const json_step *step) {
    bool by_key = step->kind == STEP_KEY;
    if (json_look(in) != (by_key ? '{' : '[')) return false;
    const json_index *index = in->index;
    if (!index) {
        str key = {0};
        json_open(in);
        for (size_t i = 0; by_key ? json_next_member(in, &key) : json_next_element(in); i++, json_skip(in))
            if (by_key ? json_same_key(key, step->key) : i == step->index) return true;
        return false;
    }
    const json_mark *mark = json_mark_at(in, in->next), *closer = closer_of(index, mark);
    if (is_empty_container(index, mark)) return false;
    for (size_t position = 0; mark != closer; position++, mark = past_value_after(index, mark)) {
        if (by_key ? !json_same_key(key_after(index, mark++), step->key) : position != step->index) continue;
        in->next = after_mark(in, mark);
        in->depth++;
        return true;
    }
    return false;
}

HOT void clear_findings(const path_tree *tree, str *found) {
    for (size_t node = 0; node < tree->count; node++)
        found[node].data = NULL;
}

size_t path_tree_extract_elements(const path_tree *tree, const json_cursor *in, const json_mark **mark, str *found,
                                  size_t stride, size_t most) {
    const path_tree paths = *tree; /* copies, which no store to `found` can change */
    const json_index index = *in->index;
    const json_mark *at = *mark;
    size_t count = 0;
    do {
        clear_findings(&paths, found);
        found[0] = mark_opens(at[1]) ? search_container(&paths, 0, &index, at + 1, found) : spelling_after(&index, at);
        at = past_value_after(&index, at);
        found += stride;
    } while (++count < most && mark_character(*at) == ',');
    *mark = at;
    return count;
}

void path_tree_extract(const path_tree *tree, json_cursor *in, str *found) {
    clear_findings(tree, found);
    const char *start = after_space(in->next, in->end);
    if (in->index && start && (*start == '{' || *start == '[')) {
        const json_mark *opener = json_mark_at(in, start);
        found[0] = search_container(tree, 0, in->index, opener, found);
        in->next = after_mark(in, closer_of(in->index, opener));
    } else if (!move_to(in, start ? after_node(tree, 0, in, start, found) : NULL)) {
        found[0] = (str){in->end, 0};
    }
}
