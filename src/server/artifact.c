/* artifact.c: rows that a session keeps: the pieces of large local DataFrames, under their hashes, and checkpoints. */
#include "base/system.h"
#include "server/server.h"

#include <stdlib.h>
#include <zlib.h>

#define CACHE_PREFIX "cache/"

/* Counted, so that a view or a result can still read it once it is forgotten. */
typedef struct artifact {
    arena scope;
    atomic_size_t references;
    struct artifact *next;
    str name, bytes;
    const table *rows;
} artifact;

static void release_artifact(void *object) {
    artifact *held = object;
    if (atomic_fetch_sub(&held->references, 1) > 1) return;
    arena_free(&held->scope);
    free(held);
}

static status hold_artifact(arena *holder, artifact *held) {
    held->references++;
    return arena_defer(holder, release_artifact, held);
}

static status create_artifact(const session *owner, arena *holder, str name, artifact **out) {
    artifact *made = *out = calloc(1, sizeof *made);
    TRY(allocated(made));
    made->scope.budget = owner->server->rules.budget;
    TRY(hold_artifact(holder, made));
    return str_copy(&made->scope, name, &made->name);
}

static artifact *find_artifact(const session *owner, str name) {
    artifact *next = owner->artifacts;
    while (next && !str_equal(next->name, name))
        next = next->next;
    return next;
}

static void keep_artifact(session *owner, artifact *kept) {
    if (find_artifact(owner, kept->name)) return;
    kept->references++;
    kept->next = owner->artifacts;
    owner->artifacts = kept;
}

void artifact_forget(session *owner, str name) {
    artifact **place = &owner->artifacts;
    while (*place && !str_equal((*place)->name, name))
        place = &(*place)->next;
    artifact *found = *place;
    if (!found) return;
    *place = found->next;
    release_artifact(found);
}

void artifacts_clear(session *owner) {
    while (owner->artifacts)
        artifact_forget(owner, owner->artifacts->name);
}

status artifact_read(host_call *call, const session *owner, str hash, str *out) {
    str name;
    TRY(str_format(call->scope, &name, CACHE_PREFIX "%.*s", STR_ARGS(hash)));
    const artifact *found = find_artifact(owner, name);
    if (!found)
        return fail(call->cx, ERR_CONNECT_INVALID_PLAN__NOT_FOUND_CHUNKED_CACHED_LOCAL_RELATION, NOWHERE,
                    "The session has not been sent the rows %s.", name.data);
    *out = found->bytes;
    return OK;
}

/* The pieces are decoded once, into a table that is kept under the list of their hashes. */
status artifact_load_rows(host_call *call, session *owner, const CachedRows *parts, const table **out) {
    str_list streams = {0};
    text listed = {.scope = call->scope};
    str name;
    for (size_t i = 0; i < parts->n_data_hashes; i++) {
        str stream;
        TRY(artifact_read(call, owner, str_of(parts->data_hashes[i]), &stream));
        TRY(PUSH(call->scope, &streams, stream));
        text_format(&listed, " %s", parts->data_hashes[i]);
    }
    TRY(text_finish(&listed, &name));
    artifact *loaded = find_artifact(owner, name);
    if (!loaded) {
        TRY(create_artifact(owner, call->scope, name, &loaded));
        TRY(host_load(call, &loaded->scope, streams, &loaded->rows));
        keep_artifact(owner, loaded);
    }
    *out = loaded->rows;
    return hold_artifact(call->scope, loaded);
}

status checkpoint_create(host_call *call, session *owner, const ast_statement *query, str *id) {
    artifact *made;
    TRY(random_uuid(call->cx, call->scope, id));
    TRY(create_artifact(owner, call->scope, *id, &made));
    TRY(host_store(call, &made->scope, query, &made->rows));
    keep_artifact(owner, made);
    return OK;
}

status checkpoint_find(host_call *call, const session *owner, str id, const table **out) {
    artifact *found = find_artifact(owner, id);
    if (!found || !found->rows)
        return fail(call->cx, ERR_CONNECT_INVALID_PLAN__DATAFRAME_NOT_FOUND, NOWHERE,
                    "The session has no checkpoint %.*s.", STR_ARGS(id));
    *out = found->rows;
    return hold_artifact(call->scope, found);
}

typedef struct upload {
    request *r;
    LIST(AddArtifactsReply__Summary *) summaries;
    artifact *arriving;
    LIST(ProtobufCBinaryData) chunks;
    int64_t chunks_left;
} upload;

static status begin_artifact(upload *job, char *name, int64_t chunk_count) {
    request *r = job->r;
    if (!name || strncmp(name, CACHE_PREFIX, strlen(CACHE_PREFIX)) != 0)
        return fail_unsupported(r->cx, NOWHERE, "adding JARs, Python files or other artifacts to a session");
    AddArtifactsReply__Summary *summary;
    TRY(NEW(r->scope, summary, 1));
    add_artifacts_reply__summary__init(summary);
    summary->name = name;
    summary->is_intact = true;
    job->chunks.count = 0;
    job->chunks_left = chunk_count;
    TRY(PUSH(r->scope, &job->summaries, summary));
    return create_artifact(r->session, r->scope, str_of(name), &job->arriving);
}

static status end_artifact(upload *job) {
    size_t size = 0;
    char *whole;
    for (size_t i = 0; i < job->chunks.count; i++)
        size += job->chunks.items[i].len;
    TRY(ALLOCATE(&job->arriving->scope, whole, size + 1));
    job->arriving->bytes = (str){whole, size};
    for (size_t i = 0; i < job->chunks.count; i++)
        whole = mempcpy(whole, str_of_bytes(job->chunks.items[i]).data, job->chunks.items[i].len);
    *whole = '\0';
    TRY(session_take_turn(job->r));
    keep_artifact(job->r->session, job->arriving);
    session_end_turn(job->r);
    return OK;
}

static status add_chunk(upload *job, const AddArtifactsRequest__Chunk *chunk) {
    if (job->chunks_left <= 0)
        return fail(job->r->cx, ERR_INVALID_ARGUMENT, NOWHERE, "An artifact has more chunks than it announced.");
    AddArtifactsReply__Summary *summary = job->summaries.items[job->summaries.count - 1];
    summary->is_intact &= (int64_t)crc32_z(0, chunk->data.data, chunk->data.len) == chunk->crc;
    TRY(PUSH(job->r->scope, &job->chunks, chunk->data));
    return --job->chunks_left == 0 && summary->is_intact ? end_artifact(job) : OK;
}

static status fail_cut_short(request *r) {
    return fail(r->cx, ERR_INVALID_ARGUMENT, NOWHERE, "An artifact has fewer chunks than it announced.");
}

static status take_message(upload *job, str bytes) {
    const AddArtifactsRequest *part;
    TRY(message_decode(job->r->cx, job->r->scope, &add_artifacts_request__descriptor, bytes, &part));
    if (part->kind_case == ADD_ARTIFACTS_REQUEST__KIND_CHUNK) return add_chunk(job, part->chunk);
    if (job->chunks_left) return fail_cut_short(job->r);
    if (part->kind_case == ADD_ARTIFACTS_REQUEST__KIND_START) {
        TRY(begin_artifact(job, part->start->name, part->start->chunk_count));
        return add_chunk(job, part->start->chunk);
    }
    for (size_t i = 0; part->kind_case == ADD_ARTIFACTS_REQUEST__KIND_BATCH && i < part->batch->n_artifacts; i++) {
        TRY(begin_artifact(job, part->batch->artifacts[i]->name, 1));
        TRY(add_chunk(job, part->batch->artifacts[i]->chunk));
    }
    return OK;
}

status handle_add_artifacts(request *r) {
    upload job = {r};
    TRY(session_find(r, true));
    TRY(take_message(&job, r->body));
    for (packet *next; (next = call_receive(r->call));) {
        status outcome = take_message(&job, packet_message(next));
        packet_release(next);
        TRY(outcome);
    }
    if (job.chunks_left) return fail_cut_short(r);
    AddArtifactsReply reply = ADD_ARTIFACTS_REPLY__INIT;
    reply.session_id = r->session->record.id;
    reply.server_session_id = r->session->server_id;
    reply.n_artifacts = job.summaries.count;
    reply.artifacts = job.summaries.items;
    return request_reply(r, &reply.base);
}

status handle_find_artifacts(request *r) {
    const ArtifactsRequest *asked;
    ArtifactsReply reply = ARTIFACTS_REPLY__INIT;
    ArtifactsReply__Entry *entries;
    Flag answers[] = {FLAG__INIT, FLAG__INIT};
    answers[true].value = true;
    TRY(request_decode(r, &artifacts_request__descriptor, &asked));
    TRY(session_find(r, true));
    TRY(NEW(r->scope, entries, asked->n_names));
    TRY(NEW(r->scope, reply.entries, asked->n_names));
    TRY(session_take_turn(r));
    for (size_t i = 0; i < asked->n_names; i++) {
        artifacts_reply__entry__init(&entries[i]);
        entries[i].name = asked->names[i];
        entries[i].exists = &answers[find_artifact(r->session, str_of(asked->names[i])) != NULL];
        reply.entries[reply.n_entries++] = &entries[i];
    }
    session_end_turn(r);
    reply.session_id = r->session->record.id;
    reply.server_session_id = r->session->server_id;
    return request_reply(r, &reply.base);
}
