/* absent.c: stands in for the server in a build without it. */
#include "server/serve.h"

#include <stdio.h>
#include <stdlib.h>

int serve_main(int argc, char **argv) {
    (void)argc, (void)argv;
    (void)fputs(
        "[UNSUPPORTED_FEATURE] This build has no server. It needs nghttp2, protobuf-c, libmicrohttpd and OpenSSL.\n",
        stderr);
    return EXIT_FAILURE;
}
