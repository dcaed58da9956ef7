/* Decodes a query's names and values, and converts them to their options' types. */
#include "api/query.h"

#include "common/error.h"

typedef struct {
    const Option *parameters;
    json_t *given;
    GError *error;
} Query;

static char *decode(const char *encoded, GError **error)
{
    g_autofree char *text = g_uri_unescape_string(encoded, NULL);
    if (text != NULL && g_utf8_validate(text, -1, NULL))
        return g_steal_pointer(&text);
    return FAIL_NULL(error, "'%s' in the query is not percent-encoded UTF-8", encoded);
}

/* The key and value are still percent-encoded. The value is NULL if there was no '='. */
static enum MHD_Result add_pair(void *argument, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                const char *key, const char *value)
{
    Query *query = argument;
    GError **error = &query->error;
    if (*key == '\0' && (value == NULL || *value == '\0'))
        return MHD_YES;
    g_autofree char *name = decode(key, error);
    const Option *option =
        name != NULL ? option_find(query->parameters, name, OPTIONS_OF_QUERY, error) : NULL;
    if (option == NULL)
        return MHD_NO;
    if (json_object_get(query->given, name) != NULL) {
        (void)FAIL(error, "%s is given twice", name);
        return MHD_NO;
    }
    g_autofree char *text = decode(value ?: "", error);
    if (text == NULL)
        return MHD_NO;
    gboolean is_blank = text[strspn(text, " \t\r\n\f")] == '\0';
    json_object_set_new(query->given, name, option_parse(option, is_blank ? "" : text, error));
    return *error == NULL ? MHD_YES : MHD_NO;
}

json_t *query_parse(const Option *parameters, struct MHD_Connection *connection, GError **error)
{
    json_auto_t *given = json_object();
    Query query = {parameters, given, NULL};
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_pair, &query);
    if (query.error == NULL)
        return options_read(given, parameters, OPTIONS_OF_QUERY, error);
    g_propagate_error(error, query.error);
    return NULL;
}
