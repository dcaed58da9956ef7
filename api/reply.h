/* The answer to a request, before it is written as JSON or XML. */
#pragma once

#include <glib.h>
#include <microhttpd.h>

#include "api/commands.h"

typedef struct {
    guint status;
    json_t *body;
    char *document;              /* XML that is sent in place of `body`, or NULL. */
    char *location;              /* For the Location header, or NULL. */
    struct MHD_Response *stream; /* Sent in place of `body`, or NULL. */
} Reply;

void reply_clear(Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)

/* Takes `body`. */
Reply reply_ok(json_t *body);
Reply reply_error(guint status, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean reply_failed(const Reply *reply);

/* Runs a command. It is 202 when agreed but still waiting for proxies. */
Reply reply_from_command(const ApiCommands *commands, const char *command, const json_t *arguments);

/* These take a reply and narrow it, unless it is a failure. */
Reply reply_keep_field(Reply reply, const char *field);
/* To the object in its `list` whose `key` is `value`; else 404, which calls that a `noun`. */
Reply reply_keep_item(Reply reply, const char *list, const char *key, const json_t *value,
                      const char *noun);
