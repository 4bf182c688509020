#include "server/wire/message.h"

#include "format/bytes.h"

#include <arpa/inet.h>
#include <stdlib.h>

status packet_create(memory *budget, size_t message_size, packet **out) {
    if (message_size > INT32_MAX) return ERR_LIMIT_EXCEEDED;
    packet *made = *out = memory_allocate(budget, sizeof *made + PACKET_PREFIX + message_size);
    TRY(allocated(made));
    *made = (packet){1, budget, PACKET_PREFIX + message_size};
    uint32_t size = htonl((uint32_t)message_size);
    made->bytes[0] = 0;
    memcpy(made->bytes + 1, &size, sizeof size);
    return OK;
}

status packet_encode(memory *budget, const ProtobufCMessage *message, packet **out) {
    TRY(packet_create(budget, protobuf_c_message_get_packed_size(message), out));
    protobuf_c_message_pack(message, (*out)->bytes + PACKET_PREFIX);
    return OK;
}

packet *packet_hold(packet *held) {
    held->references++;
    return held;
}

void packet_release(packet *held) {
    if (held && atomic_fetch_sub(&held->references, 1) == 1) memory_free(held->budget, held, sizeof *held + held->size);
}

status queue_push(packet_queue *queue, packet *held) {
    queued_packet *added = calloc(1, sizeof *added);
    TRY(allocated(added));
    added->held = packet_hold(held);
    *(queue->first ? &queue->last->next : &queue->first) = added;
    queue->last = added;
    queue->bytes += held->size;
    return OK;
}

packet *queue_first(const packet_queue *queue) {
    return queue->first ? queue->first->held : NULL;
}

packet *queue_pop(packet_queue *queue) {
    queued_packet *taken = queue->first;
    if (!taken) return NULL;
    packet *held = taken->held;
    queue->first = taken->next;
    queue->bytes -= held->size;
    free(taken);
    return held;
}

void queue_clear(packet_queue *queue) {
    while (queue->first)
        packet_release(queue_pop(queue));
}

/* `contents` has data only if the field is one with a length. */
static bool take_field(str *rest, uint32_t *number, str *contents) {
    uint64_t key, size = 0;
    *contents = (str){0};
    if (!take_varint(rest, &key) || key > UINT32_MAX) return false;
    *number = (uint32_t)(key >> 3);
    switch (key & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: return take_varint(rest, &size);
    case PROTOBUF_C_WIRE_TYPE_64BIT: size = sizeof(uint64_t); break;
    case PROTOBUF_C_WIRE_TYPE_32BIT: size = sizeof(uint32_t); break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!take_varint(rest, &size)) return false;
        *contents = (str){rest->data, size};
        break;
    default: return false;
    }
    if (size > rest->size) return false;
    *rest = str_slice(*rest, size, rest->size);
    return true;
}

str message_field(str bytes, uint32_t number) {
    uint32_t next;
    for (str contents; take_field(&bytes, &next, &contents);)
        if (next == number) return contents;
    return (str){0};
}

static status fail_malformed(ctx *cx, const ProtobufCMessageDescriptor *kind) {
    return fail(cx, ERR_CONNECT_INVALID_PLAN__CANNOT_PARSE, NOWHERE, "The request holds a malformed or incomplete %s.",
                kind->short_name);
}

/* protobuf-c recurses without a limit, cuts strings short at a NUL, and merges a message that comes twice at a cost
 * that grows with the square. */
static status check_message(ctx *cx, const ProtobufCMessageDescriptor *kind, str bytes, size_t depth) {
    if (depth > MAX_MESSAGE_DEPTH)
        return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "A message cannot nest more than %d levels deep.",
                    MAX_MESSAGE_DEPTH);
    uint64_t seen = 0;
    while (bytes.size) {
        uint32_t number;
        str contents;
        if (!take_field(&bytes, &number, &contents)) return fail_malformed(cx, kind);
        const ProtobufCFieldDescriptor *known = protobuf_c_message_descriptor_get_field(kind, number);
        if (!known || !contents.data) continue;
        if (known->type == PROTOBUF_C_TYPE_STRING && memchr(contents.data, '\0', contents.size))
            return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "A name, a path or an option cannot hold a NUL character.");
        if (known->type != PROTOBUF_C_TYPE_MESSAGE) continue;
        uint64_t bit = (uint64_t)1 << (known - kind->fields); /* no message has more than 64 fields */
        if (known->label != PROTOBUF_C_LABEL_REPEATED && (seen & bit)) return fail_malformed(cx, kind);
        seen |= bit;
        TRY(check_message(cx, known->descriptor, contents, depth + 1));
    }
    return OK;
}

typedef struct decoding {
    arena *scope;
    bool is_out_of_memory;
} decoding;

static void *allocate_terminated(void *state, size_t size) {
    decoding *job = state;
    char *block = arena_allocate(job->scope, size + 1, 1);
    if (block) block[size] = '\0';
    job->is_out_of_memory |= !block;
    return block;
}

static void leave_to_arena(void *state, void *block) {
    (void)state, (void)block;
}

status message_decode(ctx *cx, arena *scope, const ProtobufCMessageDescriptor *kind, str bytes, void *out) {
    TRY(check_message(cx, kind, bytes, 0));
    decoding job = {.scope = scope};
    ProtobufCAllocator allocator = {allocate_terminated, leave_to_arena, &job};
    void *message = protobuf_c_message_unpack(kind, &allocator, bytes.size, (const uint8_t *)bytes.data);
    memcpy(out, (const void *)&message, sizeof message);
    if (message) return OK;
    return job.is_out_of_memory ? ERR_OUT_OF_MEMORY : fail_malformed(cx, kind);
}

status message_encode(arena *scope, const ProtobufCMessage *message, str *out) {
    uint8_t *bytes;
    TRY(ALLOCATE(scope, bytes, protobuf_c_message_get_packed_size(message) + 1));
    *out = (str){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
    return OK;
}

status fail_unknown_choice(ctx *cx, const ProtobufCMessage *message, const field_name *known, const char *what) {
    for (; known && known->number; known++)
        for (size_t i = 0; i < message->n_unknown_fields; i++)
            if (message->unknown_fields[i].tag == known->number) return fail_unsupported(cx, NOWHERE, known->name);
    return fail_unsupported(cx, NOWHERE, what);
}
