/* link.c: the thread of one connection: it feeds nghttp2, gathers requests, and sends what handlers have queued. */
#include "server/wire/link.h"

#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    INPUT_BYTES = 64 << 10,
    OUTPUT_BYTES = 256 << 10,
    WINDOW_BYTES = 4 << 20,
    STRANGER_MILLISECONDS = 30000, /* a connection has this long to make a call that is let in */
};

static grpc_call *call_of(nghttp2_session *session, int32_t stream) {
    return nghttp2_session_get_stream_user_data(session, stream);
}

static void refuse(grpc_call *call, grpc_code code, const char *message) {
    call->is_settled = true;
    call->link->service->refusals++;
    call_finish(call, code, str_of(message), (str){0});
}

static int begin_call(nghttp2_session *session, const nghttp2_frame *frame, void *state) {
    grpc_link *link = state;
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    grpc_call *call = calloc(1, sizeof *call);
    if (!call) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    *call = (grpc_call){link, 1, link->calls, frame->hd.stream_id, .is_admitted = !link->service->guard.is_on};
    link->references++;
    link->calls = call;
    return nghttp2_session_set_stream_user_data(session, call->stream, call);
}

static int take_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name_bytes,
                       size_t name_size, const uint8_t *value_bytes, size_t value_size, uint8_t flags, void *state) {
    (void)flags;
    const grpc_link *link = state;
    grpc_call *call = call_of(session, frame->hd.stream_id);
    if (!call || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    str name = {(const char *)name_bytes, name_size}, value = {(const char *)value_bytes, value_size};
    if (str_is(name, ":path")) (void)snprintf(call->method, sizeof call->method, "%.*s", STR_ARGS(value));
    if (str_is(name, "user-agent"))
        call->is_from_jvm = memmem(value.data, value.size, "grpc-java", strlen("grpc-java"));
    if (str_is(name, "authorization")) call->is_admitted = token_admits(&link->service->guard, value);
    if (str_is(name, "content-type"))
        call->is_grpc = str_is(value, "application/grpc") || str_is(value, "application/grpc+proto");
    return 0;
}

static void begin_message(grpc_call *call) {
    uint32_t size;
    memcpy(&size, call->prefix + 1, sizeof size);
    size = ntohl(size);
    call->request_bytes += PACKET_PREFIX + size;
    if (call->prefix[0])
        refuse(call, GRPC_UNIMPLEMENTED, "[UNSUPPORTED_FEATURE] Hitherto does not support compressed messages.");
    else if (size > MAX_MESSAGE_BYTES)
        refuse(call, GRPC_RESOURCE_EXHAUSTED, "[LIMIT_EXCEEDED] A message cannot be larger than 128 MiB.");
    else if (packet_create(call_budget(call), size, &call->arriving) != OK)
        refuse(call, GRPC_RESOURCE_EXHAUSTED, "[OUT_OF_MEMORY] The server has no memory left for this request.");
}

static void end_message(grpc_call *call) {
    if (queue_push(&call->request, call->arriving) != OK)
        refuse(call, GRPC_RESOURCE_EXHAUSTED, "[OUT_OF_MEMORY] The server has no memory left for this request.");
    packet_release(call->arriving);
    call->arriving = NULL;
    call->arrived = 0;
}

static int take_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes, size_t size,
                     void *state) {
    (void)flags, (void)state;
    grpc_call *call = call_of(session, stream);
    while (call && !call->is_settled && size) {
        size_t taken = size_min(size, (call->arriving ? call->arriving->size : PACKET_PREFIX) - call->arrived);
        memcpy((call->arriving ? call->arriving->bytes : call->prefix) + call->arrived, bytes, taken);
        call->arrived += taken;
        bytes += taken;
        size -= taken;
        if (!call->arriving && call->arrived == PACKET_PREFIX) begin_message(call);
        if (call->arriving && call->arrived == call->arriving->size) end_message(call);
    }
    return 0;
}

static void run_handler(void *argument) {
    grpc_call *call = argument;
    call->link->service->handle(call->link->service, call);
    call_release(call);
}

static void hand_over(grpc_call *call) {
    if (call->arrived || !queue_first(&call->request)) {
        refuse(call, GRPC_INTERNAL, "[INVALID_ARGUMENT] The request ends before its message does.");
        return;
    }
    call->is_settled = true;
    if (workers_run(call->link->service->threads, run_handler, call_hold(call))) return;
    refuse(call, GRPC_RESOURCE_EXHAUSTED, "[LIMIT_EXCEEDED] The server has too many calls in progress.");
    call_release(call);
}

static int end_frame(nghttp2_session *session, const nghttp2_frame *frame, void *state) {
    grpc_link *link = state;
    bool is_of_request = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    grpc_call *call = is_of_request ? call_of(session, frame->hd.stream_id) : NULL;
    if (!call || call->is_settled) return 0;
    link->is_trusted |= call->is_admitted;
    if (!call->is_admitted)
        refuse(call, GRPC_UNAUTHENTICATED, "[ACCESS_DENIED] This server needs its token: add ;token=... to the URL.");
    else if (!call->is_grpc)
        refuse(call, GRPC_UNIMPLEMENTED, "[INVALID_ARGUMENT] This port serves only gRPC.");
    else if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        hand_over(call);
    return 0;
}

/* A client that is still sending a request that has been refused is told to stop. */
static int after_sending(nghttp2_session *session, const nghttp2_frame *frame, void *state) {
    (void)state;
    bool ends_response = frame->hd.type == NGHTTP2_HEADERS && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
    if (!ends_response || nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id) != 0) return 0;
    return nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
}

static void forget_call(grpc_link *link, grpc_call *call) {
    grpc_call **place = &link->calls;
    while (*place != call)
        place = &(*place)->next;
    *place = call->next;
    call_close(call);
    call_release(call);
}

static int end_stream(nghttp2_session *session, int32_t stream, uint32_t reason, void *state) {
    (void)reason;
    grpc_call *call = call_of(session, stream);
    if (call) forget_call(state, call);
    return 0;
}

static nghttp2_nv header(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value)};
}

static int submit_trailers(nghttp2_session *session, const grpc_call *call) {
    char code[8];
    (void)snprintf(code, sizeof code, "%d", call->code);
    nghttp2_nv trailers[3] = {header("grpc-status", code)};
    size_t count = 1;
    if (call->message) trailers[count++] = header("grpc-message", call->message);
    if (call->message && call->details) trailers[count++] = header("grpc-status-details-bin", call->details);
    return nghttp2_submit_trailer(session, call->stream, trailers, count);
}

static size_t copy_response(grpc_call *call, uint8_t *out, size_t room) {
    size_t size = 0;
    for (const packet *next; size < room && (next = queue_first(&call->response));) {
        size_t taken = size_min(room - size, next->size - call->sent);
        memcpy(out + size, next->bytes + call->sent, taken);
        size += taken;
        call->sent += taken;
        if (call->sent < next->size) break;
        call->sent = 0;
        packet_release(queue_pop(&call->response));
        pthread_cond_broadcast(&call->link->drained);
    }
    return size;
}

static ssize_t give_data(nghttp2_session *session, int32_t stream, uint8_t *out, size_t room, uint32_t *flags,
                         nghttp2_data_source *source, void *state) {
    (void)stream;
    grpc_link *link = state;
    grpc_call *call = source->ptr;
    pthread_mutex_lock(&link->lock);
    size_t size = copy_response(call, out, room);
    bool is_last = call->is_finished && call->response.bytes == 0;
    pthread_mutex_unlock(&link->lock);
    if (!is_last) return size ? (ssize_t)size : NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return submit_trailers(session, call) == 0 ? (ssize_t)size : NGHTTP2_ERR_CALLBACK_FAILURE;
}

/* nghttp2 has its frames gathered, so that a small response is one write. */
static ssize_t gather_output(nghttp2_session *session, const uint8_t *bytes, size_t size, int flags, void *state) {
    (void)session, (void)flags;
    grpc_link *link = state;
    size_t taken = size_min(size, OUTPUT_BYTES - link->output_end);
    memcpy(link->output + link->output_end, bytes, taken);
    link->output_end += taken;
    return taken ? (ssize_t)taken : NGHTTP2_ERR_WOULDBLOCK;
}

static bool open_session(grpc_link *link) {
    static const nghttp2_settings_entry choices[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_CONNECTION_CALLS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, MAX_HEADER_BYTES},
    };
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) return false;
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_call);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, end_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, after_sending);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, end_stream);
    nghttp2_session_callbacks_set_send_callback(callbacks, gather_output);
    int outcome = nghttp2_session_server_new(&link->session, callbacks, link);
    nghttp2_session_callbacks_del(callbacks);
    return outcome == 0 && nghttp2_submit_settings(link->session, NGHTTP2_FLAG_NONE, choices, COUNT_OF(choices)) == 0 &&
           nghttp2_session_set_local_window_size(link->session, NGHTTP2_FLAG_NONE, 0, WINDOW_BYTES) == 0;
}

static bool take_news(grpc_link *link) {
    const nghttp2_nv headers[] = {header(":status", "200"), header("content-type", "application/grpc")};
    eventfd_t rings;
    (void)eventfd_read(link->bell, &rings);
    bool is_well = true;
    pthread_mutex_lock(&link->lock);
    for (grpc_call *call = link->calls; call; call = call->next) {
        if (!call->has_news) continue;
        nghttp2_data_provider body = {.source.ptr = call, .read_callback = give_data};
        int outcome = call->has_responded
                          ? nghttp2_session_resume_data(link->session, call->stream)
                          : nghttp2_submit_response(link->session, call->stream, headers, COUNT_OF(headers), &body);
        is_well &= !nghttp2_is_fatal(outcome);
        call->has_news = false;
        call->has_responded = true;
    }
    pthread_mutex_unlock(&link->lock);
    return is_well;
}

static bool read_input(grpc_link *link) {
    uint8_t input[INPUT_BYTES];
    ssize_t size = channel_read(&link->peer, input, sizeof input);
    if (size <= 0) return size == 0;
    link->service->received_bytes += (size_t)size;
    return nghttp2_session_mem_recv(link->session, input, (size_t)size) >= 0;
}

static bool write_output(grpc_link *link) {
    if (link->output_end == 0 && nghttp2_session_send(link->session) != 0) return false;
    while (link->output_start < link->output_end) {
        ssize_t size =
            channel_write(&link->peer, link->output + link->output_start, link->output_end - link->output_start);
        if (size <= 0) return size == 0;
        link->service->sent_bytes += (size_t)size;
        link->output_start += (size_t)size;
    }
    link->output_start = link->output_end = 0;
    return true;
}

static void converse(grpc_link *link, int64_t deadline) {
    enum { SOCKET, BELL, STOP_SIGNAL };
    for (;;) {
        bool has_output = link->output_end || nghttp2_session_want_write(link->session);
        if (!has_output && !nghttp2_session_want_read(link->session)) return;
        int64_t wait = link->is_trusted ? -1 : deadline - steady_milliseconds();
        if (!link->is_trusted && wait <= 0) return;
        bool has_input = channel_has_buffered_input(&link->peer);
        struct pollfd events[] = {{link->peer.socket, (short)(POLLIN | (has_output ? POLLOUT : 0))},
                                  {link->bell, POLLIN},
                                  {link->service->stop, POLLIN}};
        if (poll(events, COUNT_OF(events), has_input ? 0 : (int)wait) < 0) continue;
        if ((has_input || (events[SOCKET].revents & ~POLLOUT)) && !read_input(link)) return;
        if (events[BELL].revents && !take_news(link)) return;
        if (!write_output(link) || events[STOP_SIGNAL].revents) return;
    }
}

static void close_link(grpc_link *link) {
    nghttp2_session_del(link->session);
    while (link->calls)
        forget_call(link, link->calls);
    channel_close(&link->peer);
    free(link->output);
    link->service->connections--;
    link_release(link);
}

static void run_link(void *argument) {
    grpc_link *link = argument;
    int64_t deadline = steady_milliseconds() + STRANGER_MILLISECONDS;
    if (channel_open(link->peer.socket, link->service->tls, link->service->stop, deadline, &link->peer) &&
        open_session(link))
        converse(link, deadline);
    close_link(link);
}

void grpc_serve(grpc_service *service, int socket) {
    grpc_link *link = service->connections < MAX_SERVER_CONNECTIONS ? malloc(sizeof *link) : NULL;
    if (!link) {
        (void)close(socket);
        return;
    }
    *link = (grpc_link){service,
                        1,
                        PTHREAD_MUTEX_INITIALIZER,
                        PTHREAD_COND_INITIALIZER,
                        eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                        .peer.socket = socket,
                        .output = malloc(OUTPUT_BYTES)};
    service->connections++;
    if (link->bell < 0 || !link->output || !workers_run(service->threads, run_link, link)) close_link(link);
}
