/* rest.c: HTTP, which only reads. A web page in the operator's browser can reach a loopback port, and by pointing its
 * own host name there could read the answer. So without a token the Host must be a loopback one, and a request that a
 * browser says came from a page is refused. */
#include "server/rest.h"

#include "value/number.h"

#include <microhttpd.h>
#include <openssl/evp.h>

enum { IDLE_SECONDS = 30 };

typedef struct exchange {
    server *self;
    struct MHD_Connection *connection;
    text body;
    const char *media_type;
} exchange;

static str lookup(const exchange *x, enum MHD_ValueKind kind, const char *name) {
    const char *value = MHD_lookup_connection_value(x->connection, kind, name);
    return value ? str_of(value) : (str){0};
}

static unsigned refuse(exchange *x, unsigned code, const char *reason) {
    x->body.size = 0;
    x->media_type = "text/plain; charset=utf-8";
    text_format(&x->body, "%s\n", reason);
    return code;
}

static bool take_prefix(str *path, str prefix) {
    if (path->size < prefix.size || !str_equal(str_slice(*path, 0, prefix.size), prefix)) return false;
    *path = str_slice(*path, prefix.size, path->size);
    return true;
}

static bool is_loopback_host(str host) {
    while (host.size && ascii_is_digit(host.data[host.size - 1]) && memchr(host.data, ':', host.size))
        host.size--;
    host.size -= host.size && host.data[host.size - 1] == ':';
    if (str_is(host, "localhost") || str_is(host, "[::1]")) return true;
    return take_prefix(&host, STR("127.")) && strspn(host.data, "0123456789.") >= host.size;
}

static unsigned check_sender(exchange *x) {
    const token_guard *guard = &x->self->service.guard;
    str site = lookup(x, MHD_HEADER_KIND, "Sec-Fetch-Site");
    if (!token_admits(guard, lookup(x, MHD_HEADER_KIND, "Authorization")))
        return refuse(x, MHD_HTTP_UNAUTHORIZED, "This server needs its token: send Authorization: Bearer <token>.");
    if (lookup(x, MHD_HEADER_KIND, "Origin").data || (site.data && !str_is(site, "none")))
        return refuse(x, MHD_HTTP_FORBIDDEN, "Web pages may not call this server.");
    if (!guard->is_on && !is_loopback_host(lookup(x, MHD_HEADER_KIND, "Host")))
        return refuse(x, MHD_HTTP_FORBIDDEN, "Without a token, this server answers only to localhost.");
    return MHD_HTTP_OK;
}

static bool read_count(const exchange *x, const char *name, size_t *out) {
    str written = lookup(x, MHD_GET_ARGUMENT_KIND, name);
    int64_t value;
    if (!written.data) return true;
    if (!number_parse_integer(written, &value)) return false;
    if (value >= 0) *out = (size_t)value;
    return true;
}

/* From base64url, with or without padding. */
static bool decode_user(arena *scope, str written, str *out) {
    while (written.size && written.data[written.size - 1] == '=')
        written.size--;
    size_t size = 4 * divide_up(written.size, 4);
    unsigned char *padded, *decoded;
    if (ALLOCATE(scope, padded, size + 1) != OK || ALLOCATE(scope, decoded, size + 1) != OK) return false;
    memset(padded, '=', size);
    for (size_t i = 0; i < written.size; i++) {
        const char *special = strchr("-_", written.data[i]);
        padded[i] = (unsigned char)(special ? "+/"[*special == '_'] : written.data[i]);
    }
    *out = (str){(const char *)decoded, written.size * 3 / 4};
    return written.size % 4 != 1 && EVP_DecodeBlock(decoded, padded, (int)size) >= 0;
}

static unsigned answer_connect(exchange *x, str path) {
    record_filter wanted = {.length = SIZE_MAX};
    bool of_sessions = take_prefix(&path, STR("/sessions"));
    if ((!of_sessions && !take_prefix(&path, STR("/operations"))) || (path.size && !take_prefix(&path, STR("/"))))
        return refuse(x, MHD_HTTP_NOT_FOUND, "There is nothing at this path.");
    if (!read_count(x, "offset", &wanted.offset) || !read_count(x, "length", &wanted.length))
        return refuse(x, MHD_HTTP_BAD_REQUEST, "offset and length are whole numbers.");
    if (!of_sessions && str_equal(path, STR("detail"))) {
        wanted.job_tag = lookup(x, MHD_GET_ARGUMENT_KIND, "jobTag");
        if (!wanted.job_tag.size) return refuse(x, MHD_HTTP_BAD_REQUEST, "jobTag is required.");
    } else if (path.size) {
        wanted.id = path;
    }
    str user = lookup(x, MHD_GET_ARGUMENT_KIND, "userId");
    if (of_sessions && path.size && (!user.data || !decode_user(x->body.scope, user, &wanted.user)))
        return refuse(x, MHD_HTTP_BAD_REQUEST, "userId is required, in base64url.");
    if ((of_sessions ? report_sessions : report_operations)(x->self, &wanted, &x->body) != OK)
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    return x->body.size ? MHD_HTTP_OK
                        : refuse(x, MHD_HTTP_NOT_FOUND,
                                 of_sessions ? "There is no such session." : "There is no such operation.");
}

static unsigned answer(exchange *x, str path) {
    if (path.size > 1 && path.data[path.size - 1] == '/') path.size--;
    if (str_equal(path, STR("/metrics")) || str_equal(path, STR("/metrics/prometheus"))) {
        x->media_type = "text/plain; version=0.0.4; charset=utf-8";
        report_metrics(x->self, &x->body);
        return MHD_HTTP_OK;
    }
    if (!take_prefix(&path, STR("/api/v1/applications")))
        return refuse(x, MHD_HTTP_NOT_FOUND, "There is nothing at this path.");
    text own = {.scope = x->body.scope};
    text_append_char(&own, '/');
    write_application_id(x->self, &own);
    bool lists = path.size == 0;
    if (!lists && !take_prefix(&path, (str){own.data, own.size}))
        return refuse(x, MHD_HTTP_NOT_FOUND, "There is no such application.");
    if (take_prefix(&path, STR("/connect"))) return answer_connect(x, path);
    if (path.size) return refuse(x, MHD_HTTP_NOT_FOUND, "There is nothing at this path.");
    text_repeat(&x->body, '[', lists);
    report_application(x->self, &x->body);
    text_repeat(&x->body, ']', lists);
    return MHD_HTTP_OK;
}

static enum MHD_Result respond(const exchange *x, unsigned code) {
    static const char *const headers[][2] = {{"X-Content-Type-Options", "nosniff"},
                                             {"Cache-Control", "no-store"},
                                             {"Cross-Origin-Resource-Policy", "same-origin"},
                                             {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"}};
    struct MHD_Response *response =
        x->body.failed ? NULL : MHD_create_response_from_buffer(x->body.size, x->body.data, MHD_RESPMEM_MUST_COPY);
    if (!response) return MHD_NO;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    MHD_add_response_header(response, "Content-Type", x->media_type);
    if (code == MHD_HTTP_UNAUTHORIZED) MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (code == MHD_HTTP_METHOD_NOT_ALLOWED) MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result outcome = MHD_queue_response(x->connection, code, response);
    MHD_destroy_response(response);
    return outcome;
}

static enum MHD_Result handle_http(void *self, struct MHD_Connection *connection, const char *path, const char *method,
                                   const char *version, const char *upload, size_t *upload_size, void **state) {
    (void)version, (void)upload, (void)upload_size, (void)state;
    arena scope = {.budget = ((server *)self)->service.reserve};
    exchange x = {self, connection, {.scope = &scope}, "application/json"};
    unsigned code = check_sender(&x);
    if (code == MHD_HTTP_OK && strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        code = refuse(&x, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is served.");
    if (code == MHD_HTTP_OK) code = answer(&x, str_of(path));
    enum MHD_Result outcome = respond(&x, code);
    arena_free(&scope);
    return outcome;
}

static void stop_daemon(void *daemon) {
    MHD_stop_daemon(daemon);
}

status rest_start(ctx *cx, arena *scope, server *self, int socket, str certificate, str key) {
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, socket},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_REST_CONNECTIONS},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS},
        {key.size ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, (void *)key.data},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)certificate.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC | (key.size ? MHD_USE_TLS : 0);
    struct MHD_Daemon *daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, handle_http, self, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (daemon) return arena_defer(scope, stop_daemon, daemon);
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Cannot start the REST server.");
}
