/* channel.h: one client's socket, with or without TLS, and the token that guards a server. */
#pragma once

#include "base/context.h"

#include <openssl/sha.h>
#include <openssl/ssl.h>

typedef struct channel {
    int socket; /* it does not block */
    SSL *tls;
} channel;

/* Both are in PEM. The context is freed with `scope`. */
MUST_USE status tls_create(ctx *cx, arena *scope, const char *certificate_file, const char *key_file, SSL_CTX **out);

/* Takes the socket, even on failure. It gives up at the deadline, or once `stop` is readable. */
MUST_USE bool channel_open(int socket, SSL_CTX *tls, int stop, int64_t deadline, channel *out);
void channel_close(channel *self);

/* These give the bytes moved: 0 when they would have to wait, and -1 once the connection is over. */
ssize_t channel_read(channel *self, void *bytes, size_t size);
ssize_t channel_write(channel *self, const void *bytes, size_t size);
bool channel_has_buffered_input(const channel *self);

/* Zeroed lets everyone in. */
typedef struct token_guard {
    bool is_on;
    uint8_t digest[SHA256_DIGEST_LENGTH];
} token_guard;

token_guard token_guard_of(str token);

/* Takes the value of an Authorization header. */
bool token_admits(const token_guard *guard, str authorization);
