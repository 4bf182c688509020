/* processor.h: what the parts of transformWithState share.
 * Method: each grouping key has one map of entries. An entry's key starts with the number of its state, and goes on
 *         with nothing for a value, a sequence number for a list, or the user's key for a map. Timers, and the index of
 *         entries by expiry, are two more states. The first of each is the grouping key's deadline. */
#pragma once

#include "stream/operator/keyed_state.h"
#include "stream/processor/entries.h"
#include "stream/processor/value.h"

/* Both the numbers of those states, and the kinds of deadline. */
enum { TIMERS, EXPIRIES, FIRST_USER_STATE };

/* A state as checkpoints know it. Its number is its place in the list, after the two above. */
typedef struct state_record {
    str name;       /* empty once it is deleted */
    str key, value; /* the types, in words */
    uint8_t kind;
} state_record;

typedef struct declared_state {
    hitherto_state shown;
    struct processor_instance *owner;
    state_record record;
    type key, value;
    int64_t ttl;
    uint16_t number;
    arena *read; /* holds what was last read */
} declared_state;

typedef enum instance_phase { PHASE_IDLE, PHASE_INIT, PHASE_HANDLING } instance_phase;

typedef struct processor_instance {
    hitherto_handle shown;
    struct process_operator *op;
    LIST(declared_state *) states;
    str_list deleted_states;
    arena *timers_read;

    instance_phase phase;
    ctx *cx;
    status outcome;      /* the first failure */
    entry **entries;     /* of the key that is being handled */
    size_t freed_bytes;  /* of entries that have been removed */
    arena *output_scope; /* for the batches, and `emitted` for the rows that are not in one yet */
    batch_list *output;
    arena *emitted_scope;
    datum_list emitted;
} processor_instance;

typedef struct process_operator {
    stream_operator base;
    const stateful_processor *defined;
    arena *scope;
    bool real_time, has_numbered_states;
    index_list row_columns; /* among the operands */
    processor_instance *instances;
    size_t instance_count;
    int64_t now; /* in milliseconds */

    /* In checkpoints. */
    LIST(state_record) records;
    uint8_t has_started;
    int64_t last_watermark;
} process_operator;

/* Remembers a failure for when the callback returns. */
static inline bool instance_note(processor_instance *self, status outcome) {
    if (self->outcome == OK) self->outcome = outcome;
    return self->outcome == OK;
}

/* handle.c. The first says whether a call from the processor may go on; `action` names it in messages. */
bool instance_allows(processor_instance *self, instance_phase needed, const char *action);
MUST_USE status instance_flush(processor_instance *self);

/* Numbers the declared states after those of the checkpoint, and empties the deleted ones. */
MUST_USE status number_states(ctx *cx, process_operator *op);

/* state.c. These work on the instance's current key. */
void clear_state(processor_instance *self, uint16_t number);
void remove_expired(processor_instance *self);
bool has_timer(const processor_instance *self, int64_t expiry);
void remove_timer(processor_instance *self, int64_t expiry);

/* Steps through the times of a key's timers or expiries, from `*place` = NULL. */
bool next_time(entry *root, uint16_t number, const entry **place, int64_t *time);
