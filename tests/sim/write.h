/* A client's write, and what became of it. */
#pragma once

#include "model/model.h"

/* Adds all partitions, so that those writes can be joined. Each other write has its own user. */
#define CROWD_USER "crowd"
/* No rule covers this database. */
#define HOME_DATABASE "home"
/* Nor a folder whose name is that of a warehouse with this ending. */
#define OUTSIDE_SUFFIX "-outside"

typedef struct {
    guint id; /* Also its sequence number on the wire. */
    guint zone;
    char *statement;
    Message *request;
    GPtrArray *named;  /* The objects that its outcome rests on, as the history names them. */
    gboolean sent;     /* The connector passed it on. */
    GBytes *reply;     /* The metastore's, as the connector returned it. */
    guint64 landed_at; /* 0 until the metastore has run it. */
    gboolean ended;
    guint64 began_at, ended_at;
    skep_status status;
    gboolean succeeded; /* It ended with a result, not an exception. */
    char *error;        /* Otherwise, the exception's text. */
} ClientWrite;

/*
 * Makes the request that a client of `model` would send for a statement such as
 * "rename sales.a sales.b". docs/simulation.md lists the statements.
 */
ClientWrite *client_write_new(guint id, const char *statement, const Model *model);
void client_write_free(ClientWrite *write);

/* Whether it sends a whole object, as its client last read it. */
static inline gboolean client_write_sends_back(const ClientWrite *write)
{
    return g_str_has_prefix(write->statement, "alter") ||
           g_str_has_prefix(write->statement, "rename");
}

static inline gboolean client_write_is_acknowledged(const ClientWrite *write)
{
    return write->ended && write->status == SKEP_OK;
}

/* The parameter that follows a table or partition through renames, and names its file. */
#define TAG_PARAMETER "born"
