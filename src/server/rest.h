/* rest.h: Spark's REST endpoints for sessions and operations, and Prometheus metrics, over HTTP. */
#pragma once

#include "server/server.h"

/* Takes a socket that is listening. With a certificate and a key, both in PEM, it speaks HTTPS. It ends with `scope`.
 */
MUST_USE status rest_start(ctx *cx, arena *scope, server *self, int socket, str certificate, str key);

/* report.c. These take the lock themselves. */
typedef struct record_filter {
    size_t offset, length;
    str id, user, job_tag; /* any that has data must match, and then just one record is written, if there is any */
} record_filter;

MUST_USE status report_sessions(server *self, const record_filter *wanted, text *out);
MUST_USE status report_operations(server *self, const record_filter *wanted, text *out);
void report_application(const server *self, text *out);
void report_metrics(server *self, text *out);
void write_application_id(const server *self, text *out);
