#include "base/arguments.h"

#include <string.h>

#include "hive/names.h"

enum { MAX_TEXT_LENGTH = 4096 };

static gboolean add_text(json_t *clean, const Argument *argument, const json_t *value,
                         GError **error)
{
    if (value != NULL && (!json_is_string(value) || json_string_length(value) > MAX_TEXT_LENGTH))
        return error_set(error, SKEP_INVALID, "%s: expected text of at most %d bytes",
                         argument->name, MAX_TEXT_LENGTH);
    const char *given = value != NULL ? json_string_value(value) : "";
    g_autofree char *text =
        argument->type == ARGUMENT_NAME ? name_normalize(given) : g_strdup(given);
    if (text[0] != '\0')
        json_object_set_new(clean, argument->name, json_text(text));
    return text[0] != '\0' || !argument->is_required ||
           error_set(error, SKEP_INVALID, "%s: it is required", argument->name);
}

static gboolean add_argument(json_t *clean, const Argument *argument, const json_t *value,
                             GError **error)
{
    if (argument->type == ARGUMENT_TEXT || argument->type == ARGUMENT_NAME)
        return add_text(clean, argument, value, error);
    if (value == NULL && argument->is_required)
        return error_set(error, SKEP_INVALID, "%s: it is required", argument->name);
    if (argument->type == ARGUMENT_LIST) {
        json_object_set_new(clean, argument->name, json_deep_copy(value));
        return value == NULL || json_is_array(value) ||
               error_set(error, SKEP_INVALID, "%s: expected a list", argument->name);
    }
    if (argument->type == ARGUMENT_FLAG) {
        json_object_set_new(clean, argument->name,
                            json_boolean(value != NULL ? json_is_true(value) : argument->usual));
        return value == NULL || json_is_boolean(value) ||
               error_set(error, SKEP_INVALID, "%s: expected true or false", argument->name);
    }
    json_int_t number = value != NULL ? json_integer_value(value) : argument->usual;
    json_object_set_new(clean, argument->name, json_integer(number));
    gint64 most = argument->type == ARGUMENT_POSITION ? G_MAXINT64 : G_MAXINT32;
    return ((value == NULL || json_is_integer(value)) && number >= 0 && number <= most) ||
           error_set(error, SKEP_INVALID, "%s: expected a whole number from 0 to %" G_GINT64_FORMAT,
                     argument->name, most);
}

static gboolean is_known(const Argument *known, const char *name)
{
    while (known->name != NULL && strcmp(known->name, name) != 0)
        known++;
    return known->name != NULL;
}

json_t *arguments_clean(const json_t *given, const Argument *known, GError **error)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)given, name, value) {
        if (!is_known(known, name)) {
            error_set(error, SKEP_INVALID, "%s: there is no such argument", name);
            return NULL;
        }
    }
    g_autoptr(json_t) clean = json_object();
    for (; known->name != NULL; known++) {
        value = json_object_get(given, known->name);
        if (!add_argument(clean, known, json_is_null(value) ? NULL : value, error))
            return NULL;
    }
    return g_steal_pointer(&clean);
}
