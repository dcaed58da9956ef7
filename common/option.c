/* Checks JSON and text against a schema of options, and fills in defaults. */
#include "common/option.h"

#include "common/error.h"
#include "common/redact.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `option` is a name. */
#define FOR_EACH_OPTION(option, schema)                                                            \
    for (const Option *option = (schema); option != NULL && option->name != NULL; option++)
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct {
    const char *noun, *owner;
    guint64 max_text_bytes;
} SOURCES[] = {
    [OPTIONS_OF_COMMAND] = {"argument", "command", 4096},
    [OPTIONS_OF_QUERY] = {"parameter", "route", G_MAXUINT64},
    [OPTIONS_OF_BODY] = {"field", "body", G_MAXUINT64},
};

static const char *const TYPE_NAMES[] = {
    [OPTION_TEXT] = "text",
    [OPTION_FLAG] = "true or false",
    [OPTION_NUMBER] = "a whole number, with no quotes or decimal point",
    [OPTION_LIST] = "a list",
    [OPTION_TEXT_LIST] = "a list of text",
    [OPTION_TEXT_BY_ZONE] = "an object with a text for each zone",
    [OPTION_LIST_BY_ZONE] = "an object with a list of text for each zone",
};

const Option *option_find(const Option *schema, const char *name, OptionSource source,
                          GError **error)
{
    FOR_EACH_OPTION (option, schema)
        if (g_str_equal(option->name, name))
            return option;
    g_autoptr(GString) known = g_string_new(NULL);
    FOR_EACH_OPTION (option, schema)
        if (option->type != OPTION_READ_ONLY)
            g_string_append_printf(known, "%s%s", known->len > 0 ? ", " : "", option->name);
    g_autofree char *hidden = redact_text(name);
    return FAIL_NULL(error, "Unknown %s '%s': this %s takes %s", SOURCES[source].noun, hidden,
                     SOURCES[source].owner, known->len > 0 ? known->str : "none");
}

json_t *option_parse(const Option *option, const char *text, GError **error)
{
    /* Text keeps its spaces: a partition's value may end in one. */
    if (option->type == OPTION_TEXT)
        return json_string(text);
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    guint64 number = 0, max = option->max ?: G_MAXINT32;
    if (option->type == OPTION_FLAG) {
        gboolean is_true = g_ascii_strcasecmp(trimmed, "true") == 0;
        if (is_true || g_ascii_strcasecmp(trimmed, "false") == 0)
            return json_boolean(is_true);
        return FAIL_NULL(error, "%s must be true or false, not '%s'", option->name, trimmed);
    }
    if (g_ascii_string_to_unsigned(trimmed, 10, option->min, max, &number, NULL))
        return json_integer((json_int_t)number);
    return FAIL_NULL(error, "%s must be a whole number from %u to %" G_GUINT64_FORMAT ", not '%s'",
                     option->name, option->min, max, trimmed);
}

static gboolean has_type(json_t *value, OptionType type)
{
    switch (type) {
    case OPTION_TEXT:
        return json_is_string(value);
    case OPTION_FLAG:
        return json_is_boolean(value);
    case OPTION_NUMBER:
        return json_is_integer(value);
    case OPTION_LIST:
    case OPTION_TEXT_LIST:
        FOR_EACH_ITEM (item, value)
            if (type == OPTION_TEXT_LIST && !json_is_string(item))
                return FALSE;
        return json_is_array(value);
    case OPTION_TEXT_BY_ZONE:
    case OPTION_LIST_BY_ZONE:
        for (void *i = json_object_iter(value); i != NULL; i = json_object_iter_next(value, i))
            if (!has_type(json_object_iter_value(i),
                          type == OPTION_TEXT_BY_ZONE ? OPTION_TEXT : OPTION_TEXT_LIST))
                return FALSE;
        return json_is_object(value);
    default:
        return TRUE;
    }
}

/* `value` is NULL if it is absent. */
static gboolean check_value(const Option *option, json_t *value, OptionSource source,
                            GError **error)
{
    if (value == NULL)
        return !option->required || FAIL(error, "%s is required", option->name);
    if (!has_type(value, option->type))
        return FAIL(error, "%s must be %s", option->name, TYPE_NAMES[option->type]);
    guint64 number = (guint64)json_integer_value(value), max = option->max ?: G_MAXINT32;
    if (option->type == OPTION_NUMBER && (number < option->min || number > max))
        return FAIL(error, "%s must be a whole number from %u to %" G_GUINT64_FORMAT, option->name,
                    option->min, max);
    guint64 max_bytes = option->max ?: SOURCES[source].max_text_bytes;
    return option->type != OPTION_TEXT || json_string_length(value) <= max_bytes ||
           FAIL(error, "%s must be text of at most %" G_GUINT64_FORMAT " bytes", option->name,
                max_bytes);
}

static json_t *given_value(const json_t *given, const Option *option)
{
    json_t *value = json_object_get(given, option->name);
    return json_is_null(value) && option->type != OPTION_ANY ? NULL : value;
}

gboolean options_check(const json_t *given, const Option *schema, OptionSource source,
                       GError **error)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)given, name, value)
        if (option_find(schema, name, source, error) == NULL)
            return FALSE;
    FOR_EACH_OPTION (option, schema)
        if (!check_value(option, given_value(given, option), source, error))
            return FALSE;
    return TRUE;
}

/* NULL if the option is left out. */
static json_t *read_value(const Option *option, const json_t *value)
{
    if (value == NULL)
        return option->default_text != NULL ? option_parse(option, option->default_text, NULL)
                                            : NULL;
    if (option->type != OPTION_TEXT)
        return json_deep_copy(value);
    g_autofree char *normal =
        option->normalize != NULL ? option->normalize(json_string_value(value)) : NULL;
    const char *text = normal ?: json_string_value(value);
    return *text != '\0' ? json_text(text) : NULL;
}

json_t *options_read(const json_t *given, const Option *schema, OptionSource source, GError **error)
{
    if (!options_check(given, schema, source, error))
        return NULL;
    json_auto_t *values = json_object();
    FOR_EACH_OPTION (option, schema) {
        json_t *value = read_value(option, given_value(given, option));
        if (value != NULL)
            json_object_set_new(values, option->name, value);
        else if (!check_value(option, NULL, source, error))
            return NULL;
    }
    return g_steal_pointer(&values);
}
