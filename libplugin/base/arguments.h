/* Checks a command's JSON arguments against a list of those that it takes. */
#pragma once

#include "base/base.h"

typedef enum {
    ARGUMENT_TEXT,
    ARGUMENT_NAME, /* Text that Hive keeps in lower case. */
    ARGUMENT_LIST, /* Its command checks the elements. */
    ARGUMENT_FLAG,
    ARGUMENT_NUMBER,
    ARGUMENT_POSITION, /* In the order: a number of 64 bits. */
} ArgumentType;

/* A list of them ends with one that has no name. */
typedef struct {
    const char *name;
    ArgumentType type;
    gboolean is_required;
    json_int_t usual; /* Of a flag or number. */
} Argument;

/* The arguments with their defaults, and without empty text; or NULL. */
json_t *arguments_clean(const json_t *given, const Argument *known, GError **error);
