/* connect.c: an input is a Spark Connect relation, which is decoded, translated and run. No socket is opened.
 * The seeds are drawn from the messages' own descriptions, so that they take in each new kind of plan. */
#include "fuzz.h"
#include "server/translate/translate.h"

enum { SEED_COUNT = 1500, SEED_DEPTH = 4, RELATION_SQL_FIELD = 10, EXPRESSION_ATTRIBUTE_FIELD = 2 };

static void run_plan(hitherto_connection *connection, str input) {
    static server host = {.lock = PTHREAD_MUTEX_INITIALIZER};
    host.rules.budget = fuzz_scope()->budget;
    session owner = {&host, .connection = connection};
    request asked = {&host, .session = &owner};
    hitherto_result *result;
    if (tolerate(host_prepare(connection, build_query, &(plan_source){&asked, input}, &result))) {
        require(describe_result(fuzz_scope(), result, &(DataType *){0}) != ERR_INTERNAL_ERROR, "no schema");
        (void)read_result(result);
    }
    artifacts_clear(&owner);
    remove_tree(".");
}

static size_t draw(uint64_t *random, size_t count) {
    *random = *random * 6364136223846793005U + 1442695040888963407U;
    return (*random >> 33) % count;
}

static void write_number(text *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        text_append_char(out, (char)(number | 0x80));
    text_append_char(out, (char)number);
}

static void write_bytes(text *out, uint32_t number, str bytes) {
    write_number(out, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    write_number(out, bytes.size);
    text_append(out, bytes);
}

static str draw_word(uint64_t *random, const ProtobufCMessageDescriptor *owner) {
    static const char *const functions[] = {"sum", "max", "abs", "+", ">", "array", "explode", "struct", "transform"};
    static const char *const words[] = {"id", "id", "id", "s", "x", "a", "r", "r.n", "inner", "backward", "int", "1"};
    if (owner == &call__descriptor) return str_of(functions[draw(random, COUNT_OF(functions))]);
    if (owner == &sql__descriptor)
        return STR("SELECT id, string(id) s, id / 2 x, array(id) a, struct(id n) r FROM range(4)");
    return str_of(words[draw(random, COUNT_OF(words))]);
}

static str draw_message(uint64_t *random, const ProtobufCMessageDescriptor *kind, size_t depth);

static void draw_field(text *out, uint64_t *random, const ProtobufCMessageDescriptor *owner,
                       const ProtobufCFieldDescriptor *member, size_t depth) {
    switch (member->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        write_bytes(out, member->id, draw_message(random, member->descriptor, depth + 1));
        break;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES: write_bytes(out, member->id, draw_word(random, owner)); break;
    case PROTOBUF_C_TYPE_FLOAT:
        write_number(out, member->id << 3 | PROTOBUF_C_WIRE_TYPE_32BIT);
        text_append(out, (str){(const char *)&(float){0.5F}, sizeof(float)});
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        write_number(out, member->id << 3 | PROTOBUF_C_WIRE_TYPE_64BIT);
        text_append(out, (str){(const char *)&(double){0.5}, sizeof(double)});
        break;
    default: write_number(out, member->id << 3 | PROTOBUF_C_WIRE_TYPE_VARINT); write_number(out, draw(random, 5));
    }
}

/* Deep down, a choice falls on something that ends the tree. */
static uint32_t draw_choice(uint64_t *random, const ProtobufCMessageDescriptor *kind, size_t depth) {
    if (kind == &relation__descriptor && depth > 2 * draw(random, 2)) return RELATION_SQL_FIELD;
    if (kind == &expression__descriptor && depth + draw(random, 3) > SEED_DEPTH) return EXPRESSION_ATTRIBUTE_FIELD;
    return kind->n_fields ? kind->fields[draw(random, kind->n_fields)].id : 0;
}

static str draw_message(uint64_t *random, const ProtobufCMessageDescriptor *kind, size_t depth) {
    text out = {.scope = fuzz_scope()};
    uint32_t choice = draw_choice(random, kind, depth);
    for (const ProtobufCFieldDescriptor *member = kind->fields; member < kind->fields + kind->n_fields; member++) {
        size_t count = member->label == PROTOBUF_C_LABEL_REPEATED ? draw(random, 3) : draw(random, 8) > 0;
        if (member->type == PROTOBUF_C_TYPE_MESSAGE && (depth > 2 * SEED_DEPTH || kind == &sql__descriptor)) count = 0;
        if (strcmp(member->name, "plan_id") == 0) count = draw(random, 8) == 0;
        if (member->label == PROTOBUF_C_LABEL_REQUIRED) count = 1;
        if (member->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) count = member->id == choice;
        while (count-- > 0)
            draw_field(&out, random, kind, member, depth);
    }
    return (str){out.data, out.size};
}

static void seed_plans(hitherto_connection *connection) {
    (void)connection;
    for (uint64_t random = 1, i = 0; i < SEED_COUNT; i++)
        keep_seed(draw_message(&random, &relation__descriptor, 0));
}

const fuzz_target CONNECT_TARGET = {"connect", run_plan, seed_plans};
