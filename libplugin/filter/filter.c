/* Parses a partition filter's options, and tests partition names against them. */
#include "filter/filter.h"

#include <string.h>

#include "filter/dates.h"
#include "hive/names.h"

struct skep_filter {
    GHashTable *values;   /* Key to the GStrv of its choices. */
    GHashTable *patterns; /* Key to DatePattern. */
    Period window;
    gboolean slides;
};

void filter_free(Filter *filter)
{
    if (filter == NULL)
        return;
    g_hash_table_unref(filter->values);
    g_hash_table_unref(filter->patterns);
    g_free(filter);
}

/* Takes `text`. A lone '%' stands for itself, as in a partition's name. */
static char *unescape(char *text)
{
    char *plain = g_uri_unescape_string(text, NULL);
    if (plain == NULL)
        return text;
    g_free(text);
    return plain;
}

static gpointer parse_choices(const char *text, GError **error G_GNUC_UNUSED)
{
    GStrv choices = g_strsplit(text, "|", -1);
    for (char **choice = choices; *choice != NULL; choice++)
        *choice = unescape(g_strstrip(*choice));
    return choices;
}

static gpointer parse_pattern(const char *text, GError **error)
{
    return date_pattern_parse(text, error);
}

/* Reads "key=text; key=text". */
static gboolean read_conditions(const json_t *arguments, const char *field, GHashTable *conditions,
                                gpointer (*parse)(const char *, GError **), GError **error)
{
    g_auto(GStrv) parts = g_strsplit(member_text_or_empty(arguments, field), ";", -1);
    for (char **part = parts; *part != NULL; part++) {
        if (*g_strstrip(*part) == '\0')
            continue;
        char *equals = strchr(*part, '=');
        if (equals == NULL || equals == *part || equals[1] == '\0')
            return error_set(error, SKEP_INVALID, "%s: expected KEY=…, with ; between keys, not %s",
                             field, *part);
        *equals = '\0';
        g_autofree char *key = name_normalize(*part);
        if (g_hash_table_contains(conditions, key))
            return error_set(error, SKEP_INVALID, "%s: it names the key %s twice", field, key);
        gpointer condition = parse(g_strchug(equals + 1), error);
        if (condition == NULL) {
            g_prefix_error(error, "%s: %s: ", field, key);
            return FALSE;
        }
        g_hash_table_insert(conditions, g_steal_pointer(&key), condition);
    }
    return TRUE;
}

static gboolean some_pattern_has(const Filter *filter, DateField field)
{
    g_autoptr(GList) patterns = g_hash_table_get_values(filter->patterns);
    for (const GList *each = patterns; each != NULL; each = each->next) {
        if (date_pattern_has(each->data, field))
            return TRUE;
    }
    return FALSE;
}

/* This finds the usual slips: mm for MM, and DD for dd. */
static gboolean check_patterns(const Filter *filter, gboolean has_bounds, GError **error)
{
    gboolean has_month = some_pattern_has(filter, DATE_MONTH);
    gboolean has_day = some_pattern_has(filter, DATE_DAY);
    gboolean has_day_of_year = some_pattern_has(filter, DATE_DAY_OF_YEAR);
    gboolean has_hour = some_pattern_has(filter, DATE_HOUR);
    if (g_hash_table_size(filter->patterns) == 0)
        return !has_bounds || error_set(error, SKEP_INVALID,
                                        "datePatterns: from and to need it, as in day=yyyy-MM-dd");
    const char *fault =
        !some_pattern_has(filter, DATE_YEAR)                 ? "there is no year (yyyy)"
        : some_pattern_has(filter, DATE_MINUTE) && !has_hour ? "mm is minutes; months are MM"
        : has_day_of_year && has_month && !has_day
            ? "DD is the day of the year; that of a month is dd"
        : has_day && !has_month                    ? "there is a day, and no month (MM)"
        : has_hour && !has_day && !has_day_of_year ? "there is an hour, and no day (dd)"
                                                   : NULL;
    return fault == NULL || error_set(error, SKEP_INVALID, "datePatterns: %s", fault);
}

static gboolean read_bound(Filter *filter, const json_t *arguments, const char *field,
                           GDateTime *now, Period *period, GError **error)
{
    const char *text = member_text(arguments, field);
    if (text == NULL || period_parse(text, now, period, &filter->slides, error))
        return TRUE;
    g_prefix_error(error, "%s: ", field);
    return FALSE;
}

static gboolean read_window(Filter *filter, const json_t *arguments, guint64 unix_ms,
                            GError **error)
{
    g_autoptr(GTimeZone) zone =
        g_time_zone_new_identifier(member_text(arguments, "timeZone") ?: "UTC");
    if (zone == NULL)
        return error_set(error, SKEP_INVALID,
                         "timeZone: expected a name such as Europe/Berlin or UTC, or +02:00");
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc((gint64)(unix_ms / 1000));
    g_autoptr(GDateTime) now = utc != NULL ? g_date_time_to_timezone(utc, zone) : NULL;
    if (now == NULL)
        return error_set(error, SKEP_INVALID, "the present time is past the year 9999");
    Period from = {G_MININT64, 0};
    Period to = {0, G_MAXINT64};
    if (!read_bound(filter, arguments, "from", now, &from, error) ||
        !read_bound(filter, arguments, "to", now, &to, error))
        return FALSE;
    filter->window = (Period){from.start, to.end};
    return from.start < to.end || error_set(error, SKEP_INVALID, "to: it is earlier than from");
}

Filter *filter_new(const json_t *arguments, guint64 unix_ms, GError **error)
{
    g_autoptr(Filter) filter = g_new0(Filter, 1);
    filter->values =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
    filter->patterns =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    gboolean has_bounds =
        member_text(arguments, "from") != NULL || member_text(arguments, "to") != NULL;
    if (!read_conditions(arguments, "partitionValues", filter->values, parse_choices, error) ||
        !read_conditions(arguments, "datePatterns", filter->patterns, parse_pattern, error) ||
        !check_patterns(filter, has_bounds, error) ||
        !read_window(filter, arguments, unix_ms, error))
        return NULL;
    return g_steal_pointer(&filter);
}

gboolean filter_is_empty(const Filter *filter)
{
    return g_hash_table_size(filter->values) + g_hash_table_size(filter->patterns) == 0;
}

skep_choice filter_choose(const Filter *filter, const char *partition_name)
{
    if (filter_is_empty(filter))
        return SKEP_CHOSEN;
    g_auto(GStrv) segments = g_strsplit(partition_name, "/", -1);
    Date date = {0};
    gboolean parses = TRUE;
    for (char **segment = segments; *segment != NULL; segment++) {
        const char *equals = strrchr(*segment, '=');
        if (equals == NULL)
            continue;
        g_autofree char *spelt = unescape(g_strndup(*segment, (gsize)(equals - *segment)));
        g_autofree char *key = name_normalize(spelt);
        g_autofree char *value = unescape(g_strdup(equals + 1));
        const char *const *choices = g_hash_table_lookup(filter->values, key);
        if (choices != NULL && !g_strv_contains(choices, value))
            return SKEP_NOT_CHOSEN;
        const DatePattern *pattern = g_hash_table_lookup(filter->patterns, key);
        parses = parses && (pattern == NULL || date_read(pattern, value, &date));
    }
    if (parses && date.known == 0)
        return SKEP_CHOSEN;
    Period period;
    if (!parses || !date_period(&date, &period))
        return SKEP_UNPARSED;
    return period.start < filter->window.end && period.end > filter->window.start ? SKEP_CHOSEN
                                                                                  : SKEP_NOT_CHOSEN;
}

GList *filter_keys(const Filter *filter)
{
    return g_list_concat(g_hash_table_get_keys(filter->values),
                         g_hash_table_get_keys(filter->patterns));
}

gboolean filter_slides(const Filter *filter)
{
    return filter->slides;
}
