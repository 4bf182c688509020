/* failure.c: an error as the trailers from which a client makes the exception that Spark would have raised. */
#include "server/server.h"

enum { MOST_MESSAGE_BYTES = 1200, MOST_ENCODED_BYTES = 2400 }; /* clients refuse trailers of more than 8 KiB */

#define PARSE_EXCEPTION "org.apache.spark.sql.catalyst.parser.ParseException"
#define ANALYSIS_EXCEPTION "org.apache.spark.sql.AnalysisException"
#define DATETIME_EXCEPTION "java.time.DateTimeException"
#define GENERAL_EXCEPTION "org.apache.spark.SparkException"
#define RUNTIME_EXCEPTION "org.apache.spark.SparkRuntimeException"

/* Each list has a space on both sides of every class. */
static const struct {
    const char *exception, *classes;
} EXCEPTIONS[] = {
    {PARSE_EXCEPTION, " PARSE_SYNTAX_ERROR INVALID_TYPED_LITERAL INVALID_NUMERIC_LITERAL_RANGE INVALID_INLINE_TABLE "
                      "INVALID_TIMESTAMP_LITERAL_PRECISION "},
    {"java.lang.ArithmeticException",
     " ARITHMETIC_OVERFLOW BINARY_ARITHMETIC_OVERFLOW CAST_OVERFLOW CAST_OVERFLOW_IN_TABLE_INSERT DATETIME_OVERFLOW "
     "DIVIDE_BY_ZERO INTERVAL_ARITHMETIC_OVERFLOW INTERVAL_DIVIDED_BY_ZERO NUMERIC_VALUE_OUT_OF_RANGE "
     "NUMERIC_OUT_OF_SUPPORTED_RANGE REMAINDER_BY_ZERO "},
    {DATETIME_EXCEPTION,
     " CANNOT_PARSE_TIMESTAMP CANNOT_PARSE_TIME DATETIME_FIELD_OUT_OF_BOUNDS INVALID_FRACTION_OF_SECOND INVALID_TIMEZONE "},
    {"java.lang.IllegalArgumentException",
     " CONVERSION_INVALID_INPUT INVALID_UTF8_STRING INVALID_ARGUMENT INVALID_CONF_VALUE UNSUPPORTED_JOIN_TYPE "},
    {"java.lang.ArrayIndexOutOfBoundsException", " INVALID_ARRAY_INDEX INVALID_ARRAY_INDEX_IN_ELEMENT_AT "},
    {"org.apache.spark.SparkNoSuchElementException", " SQL_CONF_NOT_FOUND "},
    {"org.apache.spark.sql.connect.common.InvalidPlanInput", " CONNECT_INVALID_PLAN "},
    {GENERAL_EXCEPTION,
     " FAILED_READ_FILE TASK_WRITE_FAILED OPERATION_CANCELED OUT_OF_MEMORY OUT_OF_DISK INVALID_HANDLE INVALID_CURSOR "
     "SCALAR_SUBQUERY_TOO_MANY_ROWS MALFORMED_RECORD_IN_PARSING INTERNAL_ERROR "},
    {ANALYSIS_EXCEPTION, " UNSUPPORTED_FEATURE INVALID_FORMAT "},
};

static bool lists_class(const char *classes, const char *error_class) {
    size_t size = strcspn(error_class, ".");
    for (const char *space = classes; space[1]; space = strchr(space + 1, ' '))
        if (strncmp(space + 1, error_class, size) == 0 && space[size + 1] == ' ') return true;
    return false;
}

/* A failed cast is told apart by the type that it wanted, which its message names. */
static const char *cast_exception(const char *message) {
    const char *target = strstr(message, " is not a valid ");
    target = target ? target + strlen(" is not a valid ") : "";
    if (strncmp(target, "BOOLEAN", strlen("BOOLEAN")) == 0) return RUNTIME_EXCEPTION;
    bool is_temporal = strncmp(target, "DATE", strlen("DATE")) == 0 || strncmp(target, "TIME", strlen("TIME")) == 0;
    return is_temporal ? DATETIME_EXCEPTION : "java.lang.NumberFormatException";
}

static const char *exception_for(failure cause) {
    const hitherto_error *error = cause.error;
    if (cause.phase == WHILE_STREAMING) return "org.apache.spark.sql.streaming.StreamingQueryException";
    if (cause.phase == WHILE_PARSING && !lists_class(" UNSUPPORTED_FEATURE OUT_OF_MEMORY ", error->error_class))
        return PARSE_EXCEPTION;
    if (strcmp(error->error_class, "CAST_INVALID_INPUT") == 0) return cast_exception(error->message);
    for (size_t i = 0; i < COUNT_OF(EXCEPTIONS); i++)
        if (lists_class(EXCEPTIONS[i].classes, error->error_class)) return EXCEPTIONS[i].exception;
    return cause.phase == WHILE_RUNNING ? RUNTIME_EXCEPTION : ANALYSIS_EXCEPTION;
}

static size_t fitting_size(const char *message) {
    size_t size = 0;
    for (size_t encoded = 0; message[size] && encoded < MOST_ENCODED_BYTES; size++)
        encoded += message[size] >= ' ' && message[size] <= '~' && message[size] != '%' ? 1 : strlen("%FF");
    return size;
}

static status encode_details(arena *scope, failure cause, const char *exception, char *message, str *out) {
    str classes;
    TRY(str_format(scope, &classes, "[\"%s\"]", exception));
    const char *facts[][2] = {
        {"errorClass", cause.error->error_class}, {"sqlState", cause.error->sqlstate}, {"classes", classes.data}};
    Pair pairs[COUNT_OF(facts)], *listed[COUNT_OF(facts)];
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        pairs[i] = (Pair){PROTOBUF_C_MESSAGE_INIT(&pair__descriptor), (char *)facts[i][0], (char *)facts[i][1]};
        listed[i] = &pairs[i];
    }
    RpcStatus__Info info = RPC_STATUS__INFO__INIT;
    info.reason = (char *)exception;
    info.domain = "org.apache.spark";
    info.n_facts = COUNT_OF(listed);
    info.facts = listed;
    RpcStatus__Detail detail = RPC_STATUS__DETAIL__INIT;
    detail.type_url = "type.googleapis.com/google.rpc.ErrorInfo";
    detail.info = &info;
    RpcStatus whole = RPC_STATUS__INIT;
    whole.code = GRPC_INTERNAL;
    whole.message = message;
    whole.detail = &detail;
    return message_encode(scope, &whole.base, out);
}

void finish_with_failure(server *self, grpc_call *call, failure cause) {
    arena scope = {.budget = self->service.reserve};
    char message[MOST_MESSAGE_BYTES];
    str details;
    copy_note(message, sizeof message, (str){cause.error->message, fitting_size(cause.error->message)});
    /* The JVM's client words any other exception itself, from parameters that we do not have, and fails without them.
     */
    const char *exception = call_is_from_jvm(call) ? GENERAL_EXCEPTION : exception_for(cause);
    if (encode_details(&scope, cause, exception, message, &details) != OK) details = (str){0};
    call_finish(call, GRPC_INTERNAL, str_of(message), details);
    arena_free(&scope);
}
