/* grpc.h: gRPC calls over HTTP/2.
 * Threads: each connection has one, which alone touches its socket, so pings are answered while queries run. A call is
 *          handed to a worker once all of its messages have come. Any thread may then use it. */
#pragma once

#include "server/wire/channel.h"
#include "server/wire/message.h"
#include "server/workers.h"

typedef enum grpc_code {
    GRPC_OK = 0,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAUTHENTICATED = 16,
} grpc_code;

typedef struct grpc_call grpc_call;

typedef struct grpc_service {
    void (*handle)(struct grpc_service *self, grpc_call *call); /* it must see that the call is finished */
    token_guard guard;
    SSL_CTX *tls; /* optional */
    workers *threads;
    memory *budget;
    memory *reserve; /* for small requests, so that they get through while queries have the whole budget */
    int stop;        /* connections end once this is readable */
    atomic_size_t connections, received_bytes, sent_bytes, refusals;
} grpc_service;

/* Takes a connected socket, and serves it on a thread of its own. */
void grpc_serve(grpc_service *service, int socket);

const char *call_method(const grpc_call *call); /* its whole path */
bool call_is_from_jvm(const grpc_call *call);
memory *call_budget(const grpc_call *call); /* the one that suits the size of its request */

/* The next message of the request, which the caller releases; NULL after the last. */
packet *call_receive(grpc_call *call);

/* Queues a message, and does not wait. */
MUST_USE status call_send(grpc_call *call, packet *message);

/* Only the first counts. `message` is short, in UTF-8; `details` is an encoded google.rpc.Status, or empty. */
void call_finish(grpc_call *call, grpc_code code, str message, str details);

typedef enum call_room { CALL_HAS_ROOM, CALL_IS_FULL, CALL_IS_OVER } call_room;

/* Waits a while for the client to take what is queued, until less than `room` bytes are. */
call_room call_wait_for_room(grpc_call *call, size_t room, int64_t milliseconds);

grpc_call *call_hold(grpc_call *call);
void call_release(grpc_call *call);
