/* serve.h: `hitherto serve`. */
#pragma once

/* Takes the arguments from "serve" on, runs until SIGINT or SIGTERM, and gives the exit status. */
int serve_main(int argc, char **argv);
