/* What Skep knows of each RPC. The rows are in rules/methods.def. */
#pragma once

#include "base/base.h"

/* The methods that the ABI describes one by one. */
#define METHOD_SET_UGI "set_ugi"
#define METHOD_GET_TOKEN "get_delegation_token"
#define METHOD_CANCEL_TOKEN "cancel_delegation_token"

typedef enum {
    OPERATION_NONE,
    OPERATION_CREATE_DATABASE,
    OPERATION_ALTER_DATABASE,
    OPERATION_DROP_DATABASE,
    OPERATION_CREATE_FUNCTION,
    OPERATION_ALTER_FUNCTION,
    OPERATION_DROP_FUNCTION,
    OPERATION_CREATE_TABLE,
    OPERATION_ALTER_TABLE,
    OPERATION_DROP_TABLE,
    OPERATION_TRUNCATE,
    OPERATION_ADD_PARTITIONS,
    OPERATION_ALTER_PARTITIONS,
    OPERATION_DROP_PARTITIONS,
    OPERATION_RENAME_PARTITION,
    OPERATION_EXCHANGE_PARTITIONS,
    OPERATION_ADD_INDEX,
    OPERATION_ALTER_INDEX,
    OPERATION_DROP_INDEX,
    OPERATION_CONSTRAINTS,
    OPERATION_STATISTICS,
    OPERATION_GRANTS,
    OPERATION_ROUTINES,
    OPERATION_INSERT,      /* Says that a client has written a table's files. */
    OPERATION_UNSUPPORTED, /* Refused where a rule matches. */
} Operation;

/* What a write that makes, drops or renames objects returns. */
typedef enum {
    RETURNS_NOTHING, /* Or an empty struct. */
    RETURNS_TRUE,
    RETURNS_TRUE_IN_STRUCT,
    RETURNS_COUNT,
    RETURNS_OBJECT,
    RETURNS_OBJECTS,
    RETURNS_OBJECTS_IN_STRUCT,
} Returns;

/* Where a request names objects. Each is a place, as wire/select.h defines it. */
typedef struct {
    const char *each;    /* If set, the other places are within each value found here. */
    const char *catalog; /* Of a subject. Without it, "@catalog#" may begin the database. */
    const char *database;
    const char *table;  /* Or function. */
    const char *values; /* Of partitions. */
    const char *names;  /* Of partitions. */
    const char *column;
    const char *level; /* A HiveObjectType, which says how many of the names count. */
} NamePlaces;

/* The kind of object that a read returns whole. The request's first fields name the objects. */
typedef struct {
    skep_object_kind kind;
    int database; /* The id of the database's field. The field after it has the other names. */
} ReadResult;

typedef struct {
    const char *name;
    skep_kind kind;
    int meta_exception_id;
    gboolean oneway;
    gboolean is_lookup; /* See lookup.h. */
    Operation operation;
    Returns returns;
    ReadResult gives;
    NamePlaces subject;   /* The objects that the call acts on. */
    NamePlaces others[3]; /* New names, destinations and related tables. */

    /* Further places in the arguments. */
    const char *table;       /* The Table to store. */
    const char *replacement; /* The objects that an alter stores in place of its subject's. */
    const char *selection;   /* Expressions, or a partial spec, that choose partitions. */
    const char *delete_data;
    const char *cascade;
    const char *context;           /* The EnvironmentContext. */
    const char *expected_value;    /* Of a compare-and-set, which the context may give instead. */
    const char *asked_setting;     /* A key, which a proxy may answer for itself. */
    const char *newer_constraints; /* Lists of those that Hive 2 lacks. */
} Method;

/* Never NULL: a name that the table lacks gets a row of kind READ or UNKNOWN, with no name. */
const Method *method_find(skep_bytes name);
const Method *method_named(const char *name);
/* The kind of object at the method's `replacement`. */
skep_object_kind method_replaced_kind(const Method *method);
/* A set of SKEP_METHOD_* flags. */
guint32 method_traits(skep_bytes name);
