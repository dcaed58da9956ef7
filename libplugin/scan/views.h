/* What a zone's metastore has of the objects that replicate, as JSON. These block. */
#pragma once

#include "metastore/client.h"
#include "scan/subject.h"

typedef struct {
    Metastore *metastore;
    const Subject *subject;
    const char *zone;
    const json_t *arguments;
} View;

json_t *view_databases(const View *view, GError **error);
json_t *view_tables(const View *view, GError **error);
/* One page of the names. */
json_t *view_partitions(const View *view, GError **error);
/* The subject's table, or else its database. */
json_t *view_object(const View *view, GError **error);
json_t *view_summary(const View *view, GError **error);
json_t *view_directories(const View *view, GError **error);
/* Whether the subject's table or database replicates, and where to; or why not. */
json_t *view_explanation(const View *view, GError **error);
/* Counts what the subject's rule matches, and explains the first tables. */
json_t *view_preview(const View *view, GError **error);
