/* Decodes a query's names and values, and converts them to their options' types. */
#include "api/query.h"

#include "common/error.h"

static char *decode(const char *encoded, GError **error)
{
    g_autofree char *text = g_uri_unescape_string(encoded, NULL);
    if (text != NULL && g_utf8_validate(text, -1, NULL))
        return g_steal_pointer(&text);
    return FAIL_NULL(error, "'%s' in the query is not percent-encoded UTF-8", encoded);
}

static gboolean is_blank(const char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return *text == '\0';
}

static gboolean add_pair(const Option *parameters, char *const *pair, json_t *given, GError **error)
{
    if (*pair[0] == '\0' && *pair[1] == '\0')
        return TRUE;
    g_autofree char *name = decode(pair[0], error);
    const Option *option =
        name != NULL ? option_find(parameters, name, OPTIONS_OF_QUERY, error) : NULL;
    if (option == NULL)
        return FALSE;
    if (json_object_get(given, name) != NULL)
        return FAIL(error, "%s is given twice", name);
    g_autofree char *text = decode(pair[1], error);
    return text != NULL &&
           json_object_set_new(given, name,
                               option_parse(option, is_blank(text) ? "" : text, error)) == 0;
}

json_t *query_parse(const Option *parameters, GStrv pairs, GError **error)
{
    json_auto_t *given = json_object();
    for (char **pair = pairs; *pair != NULL; pair += 2)
        if (!add_pair(parameters, pair, given, error))
            return NULL;
    return options_read(given, parameters, OPTIONS_OF_QUERY, error);
}
