/* Maps command-line options to the API's fields. */
#include "api/skepctl/fields.h"

typedef enum { AS_GIVEN, AS_NUMBER, AS_LINES } Form;

static const struct {
    const char *option, *field;
    Form form;
} FIELDS[] = {
    {"source", "source", AS_GIVEN},
    {"target", "target", AS_GIVEN},
    {"series", "series", AS_GIVEN},
    {"schedule", "schedule", AS_GIVEN},
    {"time-zone", "timeZone", AS_GIVEN},
    {"description", "description", AS_GIVEN},
    {"exclude-databases", "excludeDbName", AS_GIVEN},
    {"exclude-tables", "excludeTableName", AS_GIVEN},
    {"values", "partitionValues", AS_GIVEN},
    {"dates", "datePatterns", AS_GIVEN},
    {"from", "from", AS_GIVEN},
    {"to", "to", AS_GIVEN},
    {"proxied", "proxied", AS_GIVEN},
    {"bootstrap", "bootstrap", AS_GIVEN},
    {"source-root", "sourceRoot", AS_GIVEN},
    {"destination", "destination", AS_GIVEN},
    {"separate-storage", "separateStorage", AS_GIVEN},
    {"force-overwrite", "forceOverwrite", AS_GIVEN},
    {"batch-size", "batchSize", AS_NUMBER},
    {"parallel", "parallel", AS_NUMBER},
    {"ranger", "ranger", AS_GIVEN},
    {"ranger-read-only", "rangerReadOnly", AS_GIVEN},
    {"atlas", "atlas", AS_GIVEN},
    {"metadata-only", "metadataOnly", AS_GIVEN},
    {"exclude-files", "excludeFiles", AS_LINES},
    {"bandwidth", "bytesPerSecond", AS_NUMBER},
    {"delete-files", "deleteFiles", AS_GIVEN},
    {"use-command", "useCommand", AS_GIVEN},
    {"dry-run", "dryRun", AS_GIVEN},
    {"views", "includeViews", AS_GIVEN},
    {"locations", "locations", AS_GIVEN},
};

/* K and M are 1,024 and its square, as in rclone. */
static json_t *read_number(const char *text)
{
    g_autofree char *digits = g_strstrip(g_ascii_strup(text, -1));
    guint shift = g_str_has_suffix(digits, "K") ? 10 : g_str_has_suffix(digits, "M") ? 20 : 0;
    digits[strlen(digits) - (shift != 0)] = '\0';
    guint64 number = 0;
    return g_ascii_string_to_unsigned(digits, 10, 0, G_MAXINT32 >> shift, &number, NULL)
               ? json_integer((json_int_t)number << shift)
               : NULL;
}

static json_t *read_list(const char *text)
{
    g_auto(GStrv) items = g_strsplit_set(text, ";\n", -1);
    json_t *list = json_array();
    for (char **item = items; *item != NULL; item++)
        if (*g_strstrip(*item) != '\0')
            json_array_append_new(list, json_string(*item));
    return list;
}

json_t *fields_from_options(Invocation *invocation, const char *object)
{
    json_auto_t *fields = json_object();
    if (object != NULL && !read_object_name(invocation, object, fields, "dbName", "tableName"))
        return NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(FIELDS); i++) {
        json_t *given = json_object_get(invocation->options, FIELDS[i].option);
        if (given == NULL)
            continue;
        json_t *value = FIELDS[i].form == AS_NUMBER  ? read_number(json_string_value(given))
                        : FIELDS[i].form == AS_LINES ? read_list(json_string_value(given))
                                                     : json_incref(given);
        if (json_object_set_new(fields, FIELDS[i].field, value) != 0)
            return FAIL_NULL(&invocation->error,
                             "--%s takes a whole number, such as 500 or 10M, below 2048M",
                             FIELDS[i].option);
    }
    return g_steal_pointer(&fields);
}
