/*
 * The one schema for named, typed values: a command's arguments, a query's parameters and a request
 * body's fields. A schema is an array of Option that ends with {0}; NULL is an empty one:
 *
 *     {{TEXT_OPTION("dbName"), .required = TRUE}, {NUMBER_OPTION("page", "0")}, {0}}
 */
#pragma once

#include "common/json.h"

typedef enum {
    OPTION_TEXT,
    OPTION_FLAG,
    OPTION_NUMBER,
    OPTION_LIST, /* Its user checks the items. */
    OPTION_TEXT_LIST,
    OPTION_TEXT_BY_ZONE, /* An object with a text for each zone. */
    OPTION_LIST_BY_ZONE, /* An object with a list of text for each zone. */
    OPTION_ANY,          /* Its user checks it, and sees it even if it is null. */
    OPTION_READ_ONLY,    /* Answers have it, so a client may send it back. It is ignored. */
} OptionType;

typedef struct {
    const char *name;
    OptionType type;
    gboolean required;
    const char *default_text; /* The default, written as in a query; or NULL. */
    guint min;                /* Of a number. */
    guint64 max;              /* Of a number (0: G_MAXINT32), or of the bytes of a text. */
    char *(*normalize)(const char *text); /* May be NULL. */
} Option;

#define TEXT_OPTION(key) .name = (key), .type = OPTION_TEXT
#define FLAG_OPTION(key, value) .name = (key), .type = OPTION_FLAG, .default_text = (value)
#define NUMBER_OPTION(key, value) .name = (key), .type = OPTION_NUMBER, .default_text = (value)

/* It decides what messages call an option. A command's texts also have a limit of 4,096 bytes. */
typedef enum { OPTIONS_OF_COMMAND, OPTIONS_OF_QUERY, OPTIONS_OF_BODY } OptionSource;

/* NULL, with an error that lists the real options, if the schema has no such name. */
const Option *option_find(const Option *schema, const char *name, OptionSource source,
                          GError **error);
/* The value of a text, flag or number that is written as text, as in a query. */
json_t *option_parse(const Option *option, const char *text, GError **error);

/* Refuses unknown names, missing options and wrong types. A null counts as absent. */
gboolean options_check(const json_t *given, const Option *schema, OptionSource source,
                       GError **error);
/*
 * Checks likewise, and gives a new object in the schema's order, with defaults filled in and texts
 * normalized. Empty text counts as absent. NULL if the check fails.
 */
json_t *options_read(const json_t *given, const Option *schema, OptionSource source,
                     GError **error);
