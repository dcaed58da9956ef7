/* A client's call, decoded, with the objects that it names. */
#pragma once

#include "classify/method.h"
#include "wire/codec.h"

/* A database, table or function. The values are borrowed from the request. */
typedef struct {
    skep_object_kind kind;
    char *database;
    char *name; /* NULL for a database. */
    GPtrArray *partition_values;
    GPtrArray *partition_names;
    GPtrArray *columns;
} NamedObject;

typedef struct {
    Message *message;
    const Method *method;
    GPtrArray *subjects; /* Targets, each name once. */
    GPtrArray *others;
    gboolean has_odd_text; /* A name holds a NUL or is not UTF-8. */
    /* Whether any subject is in another catalog than the default one, and whether any is not. */
    gboolean names_other_catalog;
    gboolean names_default_catalog;
} Request;

Request *request_parse(skep_bytes bytes, GError **error);
/* The same for whoever does not look at the columns of partitions: see outline.h. */
Request *request_outline(skep_bytes bytes, GError **error);
void request_free(Request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

/* The value at one of the method's places, or NULL. */
const Value *request_value(const Request *request, const char *place);
gboolean request_flag(const Request *request, const char *place);
/* Sets its deleteData argument to false. */
void request_keep_files(Request *request);
/* Whether its environment context sets `key` to true. */
gboolean request_context_is_true(const Request *request, const char *key);
/*
 * Before Hive 4 a metastore stores a new function's name as it is given, and then no call finds one
 * with capitals. This gives such a name the form that Hive 4 stores. FALSE if it changed nothing.
 */
gboolean request_normalize(Request *request);
gboolean request_has_newer_constraints(const Request *request);
/* A rename's or exchange's destination: the first of `others`, unless that is the first subject. */
const NamedObject *request_destination(const Request *request);
