#include "format/arrow/flatbuffer.h"

#include "format/arrow/import.h"

enum { VTABLE_HEADER_ENTRIES = 2, WORD = 8 };

static int64_t read_number(flat_reader *from, size_t position, size_t width, bool is_unsigned) {
    if (position <= from->bytes.size && width <= from->bytes.size - position)
        return arrow_integer_at(from->bytes.data + position, 0, width, is_unsigned);
    from->damaged = true;
    return 0;
}

static flat_object follow(flat_reader *from, size_t link) {
    return (flat_object){from, link + (size_t)read_number(from, link, sizeof(uint32_t), true)};
}

flat_object flat_root(flat_reader *from) {
    return follow(from, FLAT_ROOT);
}

/* 0 if the slot is absent. */
static size_t slot_position(flat_object table, size_t slot) {
    if (table.position == 0) return 0;
    size_t vtable = table.position - (size_t)read_number(table.from, table.position, sizeof(int32_t), false);
    size_t entry = (VTABLE_HEADER_ENTRIES + slot) * sizeof(uint16_t);
    if (entry >= (size_t)read_number(table.from, vtable, sizeof(uint16_t), true)) return 0;
    size_t offset = (size_t)read_number(table.from, vtable + entry, sizeof(uint16_t), true);
    return offset ? table.position + offset : 0;
}

int64_t flat_number(flat_object table, size_t slot, size_t width, int64_t otherwise) {
    size_t position = slot_position(table, slot);
    return position ? read_number(table.from, position, width, false) : otherwise;
}

flat_object flat_child(flat_object table, size_t slot) {
    size_t link = slot_position(table, slot);
    return link ? follow(table.from, link) : (flat_object){table.from, 0};
}

str flat_items(flat_object vector, size_t item_size) {
    if (vector.position == 0) return STR("");
    size_t size = (size_t)read_number(vector.from, vector.position, sizeof(uint32_t), true) * item_size;
    size_t start = vector.position + sizeof(uint32_t);
    if (start + size <= vector.from->bytes.size) return str_slice(vector.from->bytes, start, start + size);
    vector.from->damaged = true;
    return STR("");
}

size_t flat_table_count(flat_object vector) {
    return flat_items(vector, sizeof(uint32_t)).size / sizeof(uint32_t);
}

flat_object flat_table_at(flat_object vector, size_t index) {
    return follow(vector.from, vector.position + (1 + index) * sizeof(uint32_t));
}

static void put_number(text *out, int64_t number, size_t width) {
    text_append(out, (str){(const char *)&number, width});
}

/* Every object opens with four bytes. What follows them is aligned for any number. */
static size_t open_object(text *out, size_t link, size_t first_word) {
    text_repeat(out, 0, (WORD + sizeof(uint32_t) - out->size % WORD) % WORD);
    size_t position = out->size;
    uint32_t offset = (uint32_t)(position - link);
    if (!out->failed) memcpy(out->data + link, &offset, sizeof offset);
    put_number(out, (int64_t)first_word, sizeof(uint32_t));
    return position;
}

size_t flat_put_table(text *out, size_t link, const int64_t *slots, size_t count) {
    if (link == FLAT_ROOT) put_number(out, 0, sizeof(uint32_t));
    size_t vtable_size = (VTABLE_HEADER_ENTRIES + count) * sizeof(uint16_t);
    text_repeat(out, 0, (WORD + sizeof(uint32_t) - (out->size + vtable_size) % WORD) % WORD);
    put_number(out, (int64_t)vtable_size, sizeof(uint16_t));
    put_number(out, (int64_t)flat_slot(0, count), sizeof(uint16_t));
    for (size_t i = 0; i < count; i++)
        put_number(out, slots[i] == FLAT_ABSENT ? 0 : (int64_t)flat_slot(0, i), sizeof(uint16_t));
    size_t position = open_object(out, link, vtable_size);
    text_append(out, (str){(const char *)slots, count * sizeof *slots});
    return position;
}

void flat_put_items(text *out, size_t link, str bytes, size_t item_size) {
    open_object(out, link, bytes.size / item_size);
    text_append(out, bytes);
    text_append_char(out, '\0'); /* which a string must have */
}

size_t flat_put_links(text *out, size_t link, size_t count) {
    size_t first = open_object(out, link, count) + sizeof(uint32_t);
    text_repeat(out, 0, count * sizeof(uint32_t));
    return first;
}
