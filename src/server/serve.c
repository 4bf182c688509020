/* serve.c: sets a server up, accepts its connections, and takes it down in order. */
#include "server/serve.h"

#include "base/file.h"
#include "server/choices.h"
#include "server/rest.h"

#include <fcntl.h>
#include <malloc.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { RESERVE_BYTES = 256 << 20, SWEEP_MILLISECONDS = 250, SWEEPS_PER_TRIM = 40, LEAST_TOKEN_BYTES = 16 };

static status fail_system(ctx *cx, const char *action) {
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Cannot %s: %m.", action);
}

static void close_descriptor(void *descriptor) {
    (void)close(*(const int *)descriptor);
}

/* Takes what a call that makes a descriptor gave. */
static status own_descriptor(ctx *cx, arena *scope, int descriptor, int *out) {
    if (descriptor < 0) return fail_system(cx, "start the server");
    int *kept = arena_allocate(scope, 1, sizeof *kept);
    if (!kept) (void)close(descriptor);
    TRY(allocated(kept));
    *out = *kept = descriptor;
    return arena_defer(scope, close_descriptor, kept);
}

static void report(hitherto_error *error) {
    hitherto_print_text(stderr, error->message, strlen(error->message));
    (void)fputc('\n', stderr);
    hitherto_error_free(error);
}

static status apply_rules(ctx *cx, arena *scope, const choices *asked, host_rules *out) {
    out->settings = asked->settings;
    if (asked->warehouse) {
        str folder = str_of(asked->warehouse);
        TRY(path_make_folders(cx, folder));
        TRY(access_allow_folder(cx, scope, &out->access, folder));
        TRY(path_make_absolute(cx, scope, folder, &folder));
        TRY(PUSH(scope, &out->settings, (option){STR(WAREHOUSE_SETTING), folder}));
    }
    for (size_t i = 0; i < asked->folders.count; i++)
        TRY(access_allow_folder(cx, scope, &out->access, asked->folders.items[i]));
    for (size_t i = 0; i < asked->brokers.count; i++)
        TRY(access_allow_brokers(scope, &out->access, asked->brokers.items[i]));
    return OK;
}

static status read_secret(ctx *cx, arena *scope, const server *self, const char *path, str *out) {
    struct stat facts;
    str resolved;
    TRY(file_read_all(cx, scope, str_of(path), out));
    TRY(path_make_absolute(cx, scope, str_of(path), &resolved));
    if (access_stat(&self->rules.access, resolved.data, &facts) != 0) return OK;
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                "Clients could read %s. Keep it outside the folders that they may reach.", path);
}

static status guard_server(ctx *cx, arena *scope, const choices *asked, server *self, str *certificate, str *key) {
    if (asked->token_file) {
        str token;
        TRY(read_secret(cx, scope, self, asked->token_file, &token));
        if (str_trim(token).size < LEAST_TOKEN_BYTES)
            return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                        "A token needs at least %d characters. `openssl rand -hex 16` makes one.", LEAST_TOKEN_BYTES);
        self->service.guard = token_guard_of(str_trim(token));
    }
    if (!asked->key_file) return OK;
    TRY(read_secret(cx, scope, self, asked->key_file, key));
    TRY(file_read_all(cx, scope, str_of(asked->certificate_file), certificate));
    return tls_create(cx, scope, asked->certificate_file, asked->key_file, &self->service.tls);
}

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static void free_addresses(void *addresses) {
    freeaddrinfo(addresses);
}

/* Gives a listening socket that `scope` closes, and the address that it got as a URL has it. */
static status listen_on(ctx *cx, arena *scope, const choices *asked, const char *port, int *out, str *address) {
    struct addrinfo *found;
    int reason = getaddrinfo(asked->host, port,
                             &(struct addrinfo){.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, &found);
    if (reason != 0)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Cannot listen on %s: %s.", asked->host, gai_strerror(reason));
    TRY(arena_defer(scope, free_addresses, found));
    if (!is_loopback(found->ai_addr) && !(asked->token_file && asked->key_file))
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE,
                    "%s is no loopback address, so it needs --token-file, --tls-cert and --tls-key.", asked->host);
    TRY(own_descriptor(cx, scope, socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), out));
    char host[NI_MAXHOST], number[NI_MAXSERV];
    if (setsockopt(*out, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(*out, found->ai_addr, found->ai_addrlen) != 0 || listen(*out, SOMAXCONN) != 0 ||
        getsockname(*out, found->ai_addr, &found->ai_addrlen) != 0 ||
        getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, number, sizeof number,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "Cannot listen on port %s of %s: %m.", port, asked->host);
    return str_format(scope, address, found->ai_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, number);
}

static void accept_connections(server *self, int listener) {
    for (int accepted; (accepted = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
        (void)setsockopt(accepted, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        (void)setsockopt(accepted, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
        grpc_serve(&self->service, accepted);
    }
    if (errno == EMFILE || errno == ENFILE) (void)usleep(SWEEP_MILLISECONDS * 1000); /* until some have been closed */
}

static void run_until_signal(server *self, int listener, int signals) {
    for (int64_t next_sweep = 0, sweeps = 0;;) {
        struct pollfd events[] = {{listener, POLLIN}, {signals, POLLIN}};
        (void)poll(events, COUNT_OF(events), SWEEP_MILLISECONDS);
        if (events[1].revents) break;
        if (events[0].revents) accept_connections(self, listener);
        if (steady_milliseconds() < next_sweep) continue;
        sweep_sessions(self, false);
        if (++sweeps % SWEEPS_PER_TRIM == 0) malloc_trim(0); /* or the heap would stay as large as it has ever been */
        next_sweep = steady_milliseconds() + SWEEP_MILLISECONDS;
    }
    sweep_sessions(self, true);
    (void)eventfd_write(self->service.stop, 1);
}

/* Before any thread starts, so that all inherit it. */
static status prepare_process(ctx *cx, arena *scope, int *signals) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    (void)signal(SIGPIPE, SIG_IGN);
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    return own_descriptor(cx, scope, signalfd(-1, &stopping, SFD_CLOEXEC), signals);
}

/* A trial connection checks the settings. The memory limit is then set, and must not be set again for each session. */
static status check_settings(server *self, hitherto_error **refusal) {
    hitherto_connection *trial;
    *refusal = host_connect(&self->rules, &trial);
    hitherto_close(trial);
    option_list *given = &self->rules.settings;
    size_t kept = 0;
    for (size_t i = 0; i < given->count; i++)
        if (!str_is(given->items[i].name, MEMORY_SETTING)) given->items[kept++] = given->items[i];
    given->count = kept;
    return *refusal ? ERR_INVALID_ARGUMENT : OK;
}

/* A fault is described in `cx`, unless the engine has given `refusal`. */
static status serve(ctx *cx, arena *scope, server *self, int argc, char **argv, hitherto_error **refusal) {
    choices asked;
    str certificate = {0}, key = {0}, address, rest_address = {0};
    int signals, listener, rest_listener;
    TRY(read_choices(cx, scope, argc, argv, &asked));
    TRY(prepare_process(cx, scope, &signals));
    TRY(listen_on(cx, scope, &asked, asked.port, &listener, &address));
    TRY(apply_rules(cx, scope, &asked, &self->rules));
    TRY(guard_server(cx, scope, &asked, self, &certificate, &key));
    TRY(check_settings(self, refusal));
    TRY(own_descriptor(cx, scope, eventfd(0, EFD_CLOEXEC), &self->service.stop));
    self->session_timeout = asked.session_timeout;
    self->abandon_timeout = asked.abandon_timeout;
    if (asked.rest_port) {
        TRY(listen_on(cx, scope, &asked, asked.rest_port, &rest_listener, &rest_address));
        TRY(rest_start(cx, scope, self, fcntl(rest_listener, F_DUPFD_CLOEXEC, 0), certificate, key));
    }
    printf("Spark Connect: sc://%s%s\n", address.data, key.size ? "/;use_ssl=true" : "");
    if (asked.rest_port) printf("REST and metrics: %s://%s\n", key.size ? "https" : "http", rest_address.data);
    (void)fflush(stdout);
    run_until_signal(self, listener, signals);
    return OK;
}

static status run_server(server *self, int argc, char **argv) {
    memory *budget = self->rules.budget, *reserve = self->service.reserve;
    memory_set_limit(budget, memory_default_limit());
    memory_set_limit(reserve, RESERVE_BYTES);
    self->service = (grpc_service){handle_call, .threads = &self->threads, .budget = budget, .reserve = reserve};
    self->shared.budget = reserve;
    self->started = milliseconds_now();
    pthread_mutex_init(&self->lock, NULL);
    workers_open(&self->threads);
    arena scope = {.budget = reserve};
    ctx cx = {.runtime = &self->shared, .scratch.budget = reserve};
    hitherto_error *refusal = NULL;
    status outcome = serve(&cx, &scope, self, argc, argv, &refusal);
    if (outcome != OK && outcome != STOP) report(refusal ? refusal : error_export(outcome, &cx.error, reserve));
    workers_close(&self->threads);
    arena_free(&cx.scratch);
    arena_free(&scope);
    return outcome == STOP ? OK : outcome;
}

int serve_main(int argc, char **argv) {
    server *self = calloc(1, sizeof *self);
    if (!self) return EXIT_FAILURE;
    self->rules.budget = memory_create();
    self->service.reserve = memory_create();
    bool succeeded = self->rules.budget && self->service.reserve && run_server(self, argc, argv) == OK;
    memory_destroy(self->rules.budget);
    memory_destroy(self->service.reserve);
    free(self);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
