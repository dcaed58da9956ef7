/* Serves the web console's files, which are built in from console/. They need no token. */
#pragma once

#include "common/http_server.h"

gboolean console_has_page(const char *method, const char *path);
enum MHD_Result console_respond(struct MHD_Connection *connection, const char *path);
