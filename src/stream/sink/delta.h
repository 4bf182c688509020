/* delta.h: a Delta table as a sink. Each epoch with rows is one commit, which records the epoch in a `txn` action. */
#pragma once

#include "stream/sink.h"

MUST_USE status delta_sink_open(ctx *cx, arena *scope, const sink_request *request, stream_sink **out);
