/*
 * Each Hive struct's shape: its fields' names, and their roles. The rows are in rules/fields.def.
 */
#pragma once

#include "skep.h"
#include "wire/value.h"

typedef enum {
    ROLE_PLAIN,
    ROLE_DATABASE_NAME, /* These three are in the object's key, not in its image. */
    ROLE_TABLE_NAME,
    ROLE_OWN_NAME,
    ROLE_PATH,          /* Mapped between roots. */
    ROLE_FORMAT_2_PATH, /* The same, from format 2 on. Otherwise it is plain text. */
    ROLE_PATH_MAP,      /* A map whose values are paths. */
    ROLE_PARAMETERS,    /* A map whose keys have roles. */
    ROLE_ASSIGNED,      /* Carried, but each metastore may set its own, so not compared. */
    ROLE_NEWER,      /* Carried, but older metastores cannot hold it, so only checks compare it. */
    ROLE_NEWER_PATH, /* The same, and mapped between roots. */
    ROLE_LOCAL,      /* Neither carried nor compared. */
} Role;

typedef enum {
    SHAPE_DATABASE = SKEP_OBJECT_DATABASE,
    SHAPE_FUNCTION = SKEP_OBJECT_FUNCTION,
    SHAPE_TABLE = SKEP_OBJECT_TABLE,
    SHAPE_PARTITION = SKEP_OBJECT_PARTITION,
    SHAPE_INDEX = SKEP_OBJECT_INDEX,
    SHAPE_CONSTRAINT = SKEP_OBJECT_CONSTRAINT,
    SHAPE_STATISTICS = SKEP_OBJECT_STATISTICS,
    SHAPE_GRANT = SKEP_OBJECT_GRANT,
    SHAPE_PROCEDURE = SKEP_OBJECT_PROCEDURE,
    SHAPE_PACKAGE = SKEP_OBJECT_PACKAGE,
    SHAPE_COLUMN,
    SHAPE_COUNTS,
    SHAPE_EXPRESSION,
    SHAPE_FOREIGN_KEY,
    SHAPE_GRANT_INFO,
    SHAPE_NOT_NULL,
    SHAPE_PRIMARY_KEY,
    SHAPE_REFERENCE,
    SHAPE_RESOURCE,
    SHAPE_SERDE,
    SHAPE_SKETCHES,
    SHAPE_SKEW,
    SHAPE_SORT_COLUMN,
    SHAPE_STATISTICS_DATA,
    SHAPE_STORAGE,
    SHAPE_UNIQUE,
    SHAPE_OPAQUE, /* No field of it is listed. */
} Shape;

typedef struct {
    const char *name;
    Role role;
    Shape holds;
} Field;

/* NULL if it is not listed. */
const Field *shape_field(Shape shape, int id);

/*
 * Gets each field or parameter that has a role; `value` is NULL for an absent field. Returns
 * `value` to keep it, another to put in its place, or NULL to leave it out.
 */
typedef Value *(*Rewriter)(Role role, Value *value, gconstpointer data);
void shape_rewrite(Shape shape, Value *object, Rewriter rewrite, gconstpointer data);
