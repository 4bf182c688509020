/* link.h: what a connection's thread and the users of its calls share. */
#pragma once

#include "server/wire/grpc.h"

#include <nghttp2/nghttp2.h>

typedef struct grpc_link {
    grpc_service *service;
    atomic_size_t references; /* the thread's, and one for each call */
    pthread_mutex_t lock;
    pthread_cond_t drained;
    int bell; /* an eventfd: a call has news */

    /* The thread's own. */
    channel peer;
    nghttp2_session *session;
    grpc_call *calls;
    bool is_trusted; /* it has made a call that was let in */
    uint8_t *output;
    size_t output_start, output_end;
} grpc_link;

struct grpc_call {
    grpc_link *link;
    atomic_size_t references;

    /* The thread's own. The request becomes the handler's when `is_settled` is set. */
    grpc_call *next;
    int32_t stream;
    char method[96];
    bool is_admitted, is_grpc, is_from_jvm, is_settled, has_responded;
    packet_queue request;
    packet *arriving;
    uint8_t prefix[PACKET_PREFIX];
    size_t arrived, request_bytes;
    size_t sent; /* of the first packet of the response */

    /* Under the link's lock. The last three stay as they are once the call is finished. */
    packet_queue response;
    bool has_news, is_finished, is_closed;
    grpc_code code;
    char *message, *details; /* as they go in the trailers; either may be absent */
};

void link_release(grpc_link *link);

/* The stream is gone, and nothing more can be sent. */
void call_close(grpc_call *call);
