/* Works out, from a request and a few reads, which objects the request can change. */
#pragma once

#include "change/effects.h"
#include "classify/request.h"
#include "match/ruleset.h"
#include "metastore/client.h"
#include "metastore/read_set.h"
#include "state/scope.h"

typedef struct {
    const Request *request;
    Metastore *metastore;
    const Ruleset *rules;
    const char *zone;
    ReadSet *read_set; /* Filled. */
    Effects *effects;  /* Filled. */
} WriteSet;

gboolean write_set_find(const WriteSet *set, GError **error);

/* These keys borrow their text. The second is for a request whose first subject is a table. */
Key named_object_key(const NamedObject *named);
Key request_table(const Request *request);

/* What to claim first. The write set may show that more is needed. */
Scope *request_scope(const Request *request);
/* Whether it can move or delete directories. */
gboolean request_removes_folders(const Request *request);
/* Whether it leaves every Table struct as it is. */
gboolean request_leaves_tables(const Request *request);
/* What it takes to have the read set's objects to oneself. */
Scope *read_set_scope(ReadSet *read_set);
