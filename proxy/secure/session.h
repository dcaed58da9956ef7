/* Who a client is: its user and settings, and the requests that set them. */
#pragma once

#include "common/secure/token.h"
#include "skep.h"

/* Zero is an empty one. */
typedef struct {
    char *user;
    gboolean is_authenticated; /* Its user then never changes. */
    char *password;            /* If it logged in with one. */
    Token *token;              /* Likewise, until the metastore has accepted it. */
    GStrv groups;
    GBytes *user_request;
    GPtrArray *settings; /* "key=value", NULL-terminated. */
    GPtrArray *setting_requests;
} Session;

void session_clear(Session *session);
void session_forget_user(Session *session);
/* Whether the call names another user than the one that the client has proved to be. */
gboolean session_contradicts(const Session *session, const skep_call *call);
/* Notes a call of kind SKEP_KIND_SESSION. `request` is in the metastore's protocol. */
void session_record(Session *session, const skep_call *call, skep_bytes request);
/* Notes a user as if the client had sent set_ugi. */
void session_assume_user(Session *session, const skep_api *api, skep_protocol protocol,
                         const char *user);

/* The requests that give a new connection this session, in order; then NULL. */
GBytes *session_request(const Session *session, guint index);
/* Valid until the session changes. */
skep_session session_view(const Session *session);
