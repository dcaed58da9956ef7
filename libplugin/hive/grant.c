/* Builds the text that names a grant. */
#include "hive/grant.h"

#include "hive/ids.h"

#define COLUMN_PREFIX "on column "

static void append_quoted(GString *terms, const char *before, const char *text)
{
    g_string_append_printf(terms, "%s\"", before);
    for (; text != NULL && *text != '\0'; text++) {
        if (*text == '"')
            g_string_append_c(terms, '"');
        g_string_append_c(terms, *text);
    }
    g_string_append_c(terms, '"');
}

char *grant_terms(const Value *grant)
{
    const Value *object = value_field(grant, GRANT_OBJECT);
    const Value *info = value_field(grant, GRANT_INFO);
    gint64 principal_type = value_field_integer(grant, GRANT_PRINCIPAL_TYPE);
    GString *terms = g_string_new(NULL);
    if (value_field_integer(object, REFERENCE_LEVEL) == LEVEL_COLUMN)
        append_quoted(terms, COLUMN_PREFIX, value_field_text(object, REFERENCE_COLUMN));
    append_quoted(terms, terms->len > 0 ? " " : "", value_field_text(info, GRANT_INFO_PRIVILEGE));
    append_quoted(terms,
                  principal_type == PRINCIPAL_ROLE    ? " to role "
                  : principal_type == PRINCIPAL_GROUP ? " to group "
                                                      : " to user ",
                  value_field_text(grant, GRANT_PRINCIPAL));
    append_quoted(terms, " by ", value_field_text(info, GRANT_INFO_GRANTOR));
    return g_string_free(terms, FALSE);
}

gboolean grant_terms_name_a_column(const char *terms)
{
    return terms != NULL && g_str_has_prefix(terms, COLUMN_PREFIX);
}
