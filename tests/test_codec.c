/* test_codec.c: the framings and formats of compressed blocks that we decode ourselves. */
#include "api/api.h"
#include "format/codec.h"
#include "support.h"

#include <stdlib.h>

enum { SAMPLE_BYTES = 600 };

static const char *expand(ctx *cx, codec_state *codecs, codec method, str block, char *out, size_t size) {
    out[size] = '\0';
    return codec_expand(cx, codecs, method, STR("a block"), block, out, size) == OK ? out : "refused";
}

/* Spark cuts a large page into several blocks under one expanded size. Each of these is one run of literals. */
static void test_hadoop_lz4(ctx *cx, codec_state *codecs) {
    str stored = STR("\0\0\0\5"
                     "\0\0\0\3 ab"
                     "\0\0\0\4\60cde"
                     "\0\0\0\2"
                     "\0\0\0\3 fg");
    char out[sizeof "abcdefg"];
    test_expect("whole", "abcdefg", expand(cx, codecs, CODEC_LZ4_HADOOP, stored, out, sizeof out - 1));
    test_expect("too long", "refused", expand(cx, codecs, CODEC_LZ4_HADOOP, stored, out, sizeof out - 2));
    for (stored.size--; stored.size > 0; stored.size--)
        test_expect("cut short", "refused", expand(cx, codecs, CODEC_LZ4_HADOOP, stored, out, sizeof out - 1));
}

/* The output has no slack, so the sanitizers see any stray write that damage leads to. */
static status test_snappy(ctx *cx, arena *scope, codec_state *codecs) {
    text sample = {.scope = scope};
    for (size_t i = 0; sample.size < SAMPLE_BYTES; i++)
        text_format(&sample, "%zu,repeated,%0*d", i * i, (int)(i * 7 % 40), 0);
    str plain, block;
    TRY(text_finish(&sample, &plain));
    TRY(codec_compress(cx, codecs, CODEC_SNAPPY, plain, scope, &block));
    char *out = malloc(plain.size + 1), *bytes = (char *)block.data;
    TRY(allocated(out));
    test_expect("whole", plain.data, expand(cx, codecs, CODEC_SNAPPY, block, out, plain.size));
    for (size_t at = 0; at < block.size; at++) {
        test_expect("cut short", "refused", expand(cx, codecs, CODEC_SNAPPY, str_slice(block, 0, at), out, plain.size));
        for (int round = 0; round <= UINT8_MAX; round++) {
            bytes[at]++;
            (void)expand(cx, codecs, CODEC_SNAPPY, block, out, plain.size);
        }
    }
    free(out);
    return OK;
}

static status test_codecs(ctx *cx, arena *scope, void *unused) {
    (void)unused;
    codec_state *codecs;
    TRY(codec_state_create(scope, &codecs));
    test_hadoop_lz4(cx, codecs);
    return test_snappy(cx, scope, codecs);
}

int main(void) {
    hitherto_connection *connection = test_connect("");
    hitherto_error *error = api_call(connection, &connection->options, test_codecs, NULL);
    test_expect("codecs", "", error ? error->message : "");
    hitherto_error_free(error);
    hitherto_close(connection);
    return test_finish();
}
