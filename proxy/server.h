/* Accepts clients until SIGTERM or SIGINT, then lets their calls finish. */
#pragma once

#include "proxy/core/config.h"
#include "proxy/secure/authenticator.h"

/*
 * Takes the listening sockets; the last two may be -1.
 * Call it before any thread is started.
 */
void server_run(const skep_api *api, Config *config, Authenticator *authenticator, int listener,
                int monitor_listener, int http_listener);
