#include "server/wire/channel.h"

#include "server/workers.h"

#include <errno.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static int choose_http2(SSL *tls, const unsigned char **out, unsigned char *out_size, const unsigned char *offered,
                        unsigned offered_size, void *unused) {
    (void)tls, (void)unused;
    static const unsigned char wanted[] = {2, 'h', '2'};
    if (offered_size == 0) return SSL_TLSEXT_ERR_ALERT_FATAL;
    int found = SSL_select_next_proto((unsigned char **)out, out_size, wanted, sizeof wanted, offered, offered_size);
    return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static void free_tls(void *context) {
    SSL_CTX_free(context);
}

status tls_create(ctx *cx, arena *scope, const char *certificate_file, const char *key_file, SSL_CTX **out) {
    SSL_CTX *made = *out = SSL_CTX_new(TLS_server_method());
    TRY(allocated(made));
    TRY(arena_defer(scope, free_tls, made));
    SSL_CTX_set_options(made, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
    SSL_CTX_set_mode(made, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_alpn_select_cb(made, choose_http2, NULL);
    if (SSL_CTX_set_min_proto_version(made, TLS1_2_VERSION) &&
        SSL_CTX_set_cipher_list(made, "ECDHE+AESGCM:ECDHE+CHACHA20") &&
        SSL_CTX_use_certificate_chain_file(made, certificate_file) &&
        SSL_CTX_use_PrivateKey_file(made, key_file, SSL_FILETYPE_PEM) && SSL_CTX_check_private_key(made))
        return OK;
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Cannot use the certificate %s with the key %s: %s.",
                certificate_file, key_file, reason ? reason : "they are not in PEM");
}

/* What to poll for before the call is made again; 0 if it failed for good. */
static short awaited_event(const channel *self, int outcome) {
    int reason = SSL_get_error(self->tls, outcome);
    ERR_clear_error();
    if (reason == SSL_ERROR_WANT_READ) return POLLIN;
    return reason == SSL_ERROR_WANT_WRITE ? POLLOUT : 0;
}

bool channel_open(int socket, SSL_CTX *tls, int stop, int64_t deadline, channel *out) {
    *out = (channel){socket, tls ? SSL_new(tls) : NULL};
    if (!tls) return true;
    if (!out->tls || !SSL_set_fd(out->tls, socket)) return false;
    for (int outcome; (outcome = SSL_accept(out->tls)) != 1;) {
        struct pollfd events[] = {{socket, awaited_event(out, outcome)}, {stop, POLLIN}};
        int64_t left = deadline - steady_milliseconds();
        if (!events[0].events || left <= 0 || poll(events, COUNT_OF(events), (int)left) < 0 || events[1].revents)
            return false;
    }
    return true;
}

void channel_close(channel *self) {
    SSL_free(self->tls);
    OPENSSL_thread_stop(); /* a detached thread may end too late to free its own state */
    (void)close(self->socket);
}

static ssize_t bytes_moved(const channel *self, ssize_t outcome) {
    if (outcome > 0) return outcome;
    if (self->tls) return awaited_event(self, (int)outcome) ? 0 : -1;
    return outcome < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}

ssize_t channel_read(channel *self, void *bytes, size_t size) {
    return bytes_moved(self, self->tls ? SSL_read(self->tls, bytes, (int)size) : recv(self->socket, bytes, size, 0));
}

ssize_t channel_write(channel *self, const void *bytes, size_t size) {
    return bytes_moved(self, self->tls ? SSL_write(self->tls, bytes, (int)size)
                                       : send(self->socket, bytes, size, MSG_NOSIGNAL));
}

bool channel_has_buffered_input(const channel *self) {
    return self->tls && SSL_pending(self->tls) > 0;
}

token_guard token_guard_of(str token) {
    token_guard made = {.is_on = true};
    SHA256((const unsigned char *)token.data, token.size, made.digest);
    return made;
}

/* Comparing digests takes the same time whatever is offered. */
bool token_admits(const token_guard *guard, str authorization) {
    str scheme = STR("bearer ");
    if (!guard->is_on) return true;
    if (authorization.size <= scheme.size || !str_is(str_slice(authorization, 0, scheme.size), scheme.data))
        return false;
    token_guard offered = token_guard_of(str_slice(authorization, scheme.size, authorization.size));
    return CRYPTO_memcmp(offered.digest, guard->digest, sizeof guard->digest) == 0;
}
