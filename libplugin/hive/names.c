/* Normalizes names, and builds and parses partition names with Hive's escapes. */
#include "hive/names.h"

#include <string.h>

#include "hive/ids.h"

#define DEFAULT_PARTITION "__HIVE_DEFAULT_PARTITION__"

char *name_normalize(const char *name)
{
    if (name == NULL)
        return NULL;
    /* Java's trim takes every control character, not only white space. */
    gsize length = strlen(name);
    while (length > 0 && (guchar)name[length - 1] <= ' ')
        length--;
    for (; length > 0 && (guchar)name[0] <= ' '; length--)
        name++;
    g_autofree char *valid = g_utf8_make_valid(name, (gssize)length);
    return g_utf8_strdown(valid, -1);
}

const char *name_without_catalog(const char *name)
{
    const char *separator = name != NULL && name[0] == '@' ? strchr(name, '#') : NULL;
    return separator != NULL ? separator + 1 : name;
}

char *name_dup_catalog(const char *name)
{
    const char *database = name_without_catalog(name);
    return database != name ? g_strndup(name + 1, (gsize)(database - name) - 2) : NULL;
}

char *name_with_catalog(const char *catalog, const char *database)
{
    if (catalog == NULL || name_without_catalog(database) != database)
        return g_strdup(database);
    return g_strconcat("@", catalog, "#", database, NULL);
}

gboolean catalog_is_other(const char *catalog)
{
    g_autofree char *name = name_normalize(catalog);
    return name != NULL && name[0] != '\0' && strcmp(name, DEFAULT_CATALOG) != 0;
}

char *database_name_normalize(const char *name)
{
    return name_normalize(name_without_catalog(name));
}

static void append_escaped(GString *name, const char *text)
{
    if (text == NULL || text[0] == '\0')
        text = DEFAULT_PARTITION;
    for (; *text != '\0'; text++) {
        if (g_ascii_iscntrl(*text) || strchr("\"#%'*/:=?\\{[]^", *text) != NULL)
            g_string_append_printf(name, "%%%02X", (guint)*text);
        else
            g_string_append_c(name, *text);
    }
}

char *partition_name_make(const Value *keys, const Value *values)
{
    if (value_count(keys) == 0 || value_count(keys) != value_count(values))
        return NULL;
    GString *name = g_string_new(NULL);
    for (guint i = 0; i < value_count(keys); i++) {
        if (i > 0)
            g_string_append_c(name, '/');
        append_escaped(name, value_field_text(value_at(keys, i), COLUMN_NAME));
        g_string_append_c(name, '=');
        append_escaped(name, value_text(value_at(values, i)));
    }
    return g_string_free(name, FALSE);
}

/* As in Hive, an escape is one character, not one byte, and a lone '%' stands for itself. */
static char *unescape(const char *text, gsize length)
{
    GString *plain = g_string_new(NULL);
    for (gsize i = 0; i < length; i++) {
        if (text[i] == '%' && i + 2 < length && g_ascii_isxdigit(text[i + 1]) &&
            g_ascii_isxdigit(text[i + 2])) {
            g_string_append_unichar(plain, (gunichar)(g_ascii_xdigit_value(text[i + 1]) * 16 +
                                                      g_ascii_xdigit_value(text[i + 2])));
            i += 2;
        } else {
            g_string_append_c(plain, text[i]);
        }
    }
    return g_string_free(plain, FALSE);
}

/* The last segment for a key wins, and a segment parts at its last '='. */
static char *find_value(char *const *segments, const char *key,
                        int (*compare)(const char *, const char *))
{
    char *found = NULL;
    for (; *segments != NULL; segments++) {
        const char *equals = strrchr(*segments, '=');
        if (equals == NULL)
            continue;
        g_autofree char *candidate = unescape(*segments, (gsize)(equals - *segments));
        if (key != NULL && compare(candidate, key) == 0) {
            g_free(found);
            found = unescape(equals + 1, strlen(equals + 1));
        }
    }
    return found;
}

Value *partition_name_parse(const Value *keys, const char *name)
{
    g_auto(GStrv) segments = g_strsplit(name, "/", -1);
    g_autoptr(Value) values = value_new_list(T_STRING);
    for (guint i = 0; i < value_count(keys); i++) {
        /* Most calls take only the key's own spelling; those for statistics take any case. */
        const char *key = value_field_text(value_at(keys, i), COLUMN_NAME);
        g_autofree char *value = find_value(segments, key, strcmp);
        if (value == NULL)
            value = find_value(segments, key, g_ascii_strcasecmp);
        if (value == NULL)
            return NULL;
        value_append(values, value_new_string(value));
    }
    return g_steal_pointer(&values);
}

Value *partition_name_values(const char *name)
{
    g_auto(GStrv) segments = g_strsplit(name, "/", -1);
    Value *values = value_new_list(T_STRING);
    for (char **segment = segments; *segment != NULL; segment++) {
        const char *equals = strrchr(*segment, '=');
        g_autofree char *value = equals != NULL ? unescape(equals + 1, strlen(equals + 1)) : NULL;
        if (value != NULL)
            value_append(values, value_new_string(value));
    }
    return values;
}
