/* call.c: a call as its handler sees it. */
#include "server/wire/link.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { SMALL_REQUEST_BYTES = 16 << 10 };

void link_release(grpc_link *link) {
    if (atomic_fetch_sub(&link->references, 1) > 1) return;
    if (link->bell >= 0) (void)close(link->bell);
    pthread_cond_destroy(&link->drained);
    pthread_mutex_destroy(&link->lock);
    free(link);
}

grpc_call *call_hold(grpc_call *call) {
    call->references++;
    return call;
}

void call_release(grpc_call *call) {
    if (!call || atomic_fetch_sub(&call->references, 1) > 1) return;
    queue_clear(&call->request);
    packet_release(call->arriving);
    free(call->message);
    free(call->details);
    link_release(call->link);
    free(call);
}

void call_close(grpc_call *call) {
    pthread_mutex_lock(&call->link->lock);
    call->is_closed = true;
    queue_clear(&call->response);
    pthread_cond_broadcast(&call->link->drained);
    pthread_mutex_unlock(&call->link->lock);
}

const char *call_method(const grpc_call *call) {
    return call->method;
}

bool call_is_from_jvm(const grpc_call *call) {
    return call->is_from_jvm;
}

memory *call_budget(const grpc_call *call) {
    const grpc_service *service = call->link->service;
    return call->request_bytes <= SMALL_REQUEST_BYTES ? service->reserve : service->budget;
}

packet *call_receive(grpc_call *call) {
    return queue_pop(&call->request);
}

/* Gives up the link's lock. */
static void announce(grpc_call *call) {
    bool is_known = call->has_news;
    call->has_news = true;
    pthread_mutex_unlock(&call->link->lock);
    if (!is_known) (void)eventfd_write(call->link->bell, 1);
}

status call_send(grpc_call *call, packet *message) {
    pthread_mutex_lock(&call->link->lock);
    status outcome = call->is_closed || call->is_finished ? OK : queue_push(&call->response, message);
    announce(call);
    return outcome;
}

/* A header's value is printable ASCII, and neither starts nor ends with a space. */
static char *percent_encoded(str message) {
    char *encoded = message.size ? malloc(3 * message.size + 1) : NULL;
    for (size_t i = 0, size = 0; encoded && i < message.size; i++) {
        uint8_t byte = (uint8_t)message.data[i];
        bool is_plain = byte == ' ' ? i > 0 && i + 1 < message.size : byte > ' ' && byte <= '~' && byte != '%';
        size += (size_t)snprintf(encoded + size, sizeof "%FF", is_plain ? "%c" : "%%%02X", byte);
    }
    return encoded;
}

static char *base64_encoded(str bytes) {
    char *encoded = bytes.size ? malloc(4 * divide_up(bytes.size, 3) + 1) : NULL;
    if (encoded) EVP_EncodeBlock((unsigned char *)encoded, (const unsigned char *)bytes.data, (int)bytes.size);
    return encoded;
}

void call_finish(grpc_call *call, grpc_code code, str message, str details) {
    pthread_mutex_lock(&call->link->lock);
    if (!call->is_finished) {
        call->is_finished = true;
        call->code = code;
        call->message = percent_encoded(message);
        call->details = base64_encoded(details);
    }
    announce(call);
}

call_room call_wait_for_room(grpc_call *call, size_t room, int64_t milliseconds) {
    grpc_link *link = call->link;
    pthread_mutex_lock(&link->lock);
    if (milliseconds && call->response.bytes >= room) (void)wait_at_most(&link->drained, &link->lock, milliseconds);
    call_room state = call->response.bytes < room ? CALL_HAS_ROOM : CALL_IS_FULL;
    if (call->is_closed) state = CALL_IS_OVER;
    pthread_mutex_unlock(&link->lock);
    return state;
}
