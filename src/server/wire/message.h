/* message.h: protocol buffers to and from the packets that gRPC carries. */
#pragma once

#include "base/context.h"
#include "service.pb-c.h"

enum { PACKET_PREFIX = 5 }; /* a flag for compression, and the size */

/* One message with its prefix. It never changes once it is shared. */
typedef struct packet {
    atomic_size_t references;
    memory *budget;
    size_t size;
    uint8_t bytes[];
} packet;

MUST_USE status packet_create(memory *budget, size_t message_size, packet **out); /* its prefix is filled in */
MUST_USE status packet_encode(memory *budget, const ProtobufCMessage *message, packet **out);
packet *packet_hold(packet *held);
void packet_release(packet *held);

static inline str packet_message(const packet *from) {
    return (str){(const char *)from->bytes + PACKET_PREFIX, from->size - PACKET_PREFIX};
}

typedef struct queued_packet {
    packet *held;
    struct queued_packet *next;
} queued_packet;

typedef struct packet_queue {
    queued_packet *first, *last;
    size_t bytes;
} packet_queue;

MUST_USE status queue_push(packet_queue *queue, packet *held); /* it takes a reference of its own */
packet *queue_first(const packet_queue *queue);
packet *queue_pop(packet_queue *queue); /* the caller releases it */
void queue_clear(packet_queue *queue);

/* The result is in `scope` and shares nothing with `bytes`. Its `bytes` fields end with a NUL, and its strings hold
 * none. `out` is the address of a pointer. */
MUST_USE status message_decode(ctx *cx, arena *scope, const ProtobufCMessageDescriptor *kind, str bytes, void *out);
MUST_USE status message_encode(arena *scope, const ProtobufCMessage *message, str *out);

/* Looks at one field without decoding the rest; it has no data if it is absent. */
str message_field(str bytes, uint32_t number);

typedef struct field_name {
    uint32_t number;
    const char *name;
} field_name;

/* Refuses a message whose choice of fields is none that we describe, by its name if `known`, which ends with 0, has it.
 */
MUST_USE status fail_unknown_choice(ctx *cx, const ProtobufCMessage *message, const field_name *known,
                                    const char *what);

static inline str str_of_bytes(ProtobufCBinaryData bytes) {
    return bytes.len ? (str){(const char *)bytes.data, bytes.len} : STR("");
}
static inline ProtobufCBinaryData bytes_of(str s) {
    return (ProtobufCBinaryData){s.size, (uint8_t *)s.data};
}
static inline str str_or_empty(const char *absent_if_empty) {
    return str_of(absent_if_empty ? absent_if_empty : "");
}
