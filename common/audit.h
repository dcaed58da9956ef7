/* The audit log: who did what, as one line of JSON for each action. Any thread. */
#pragma once

#include <jansson.h>

#include "common/settings.h"

typedef struct Audit Audit;

Audit *audit_open(const Settings *settings, GError **error);
void audit_free(Audit *audit);
/* Opens the file again after a rotation. After a failure it keeps the old one. */
gboolean audit_reopen(Audit *audit, GError **error);

/* Takes `details`, an object. `user` is NULL for a client that named none. */
void audit_record(Audit *audit, const char *event, const char *user, const char *client,
                  json_t *details);
/* A JSON string of any bytes, with credentials hidden; or null. */
json_t *audit_text(const char *text);
/* A copy of any JSON value, or of NULL, with credentials hidden throughout. */
json_t *audit_value(json_t *value);
