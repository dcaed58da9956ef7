/* Unions, intersections and differences of sets of zones. */
#include "match/zones.h"

#include <string.h>

gboolean zones_include(const char *zones, const char *zone)
{
    if (strcmp(zones, ZONES_ALL) == 0)
        return TRUE;
    for (const char *at = zones; *at != '\0';) {
        gsize length = strcspn(at, ",");
        if (length == strlen(zone) && strncmp(at, zone, length) == 0)
            return TRUE;
        at += length + (at[length] == ',' ? 1 : 0);
    }
    return FALSE;
}

/* The zones of `names` that are in `filter`, or else those that are not: sorted, each once. */
static char *select_zones(const char *names, const char *filter, gboolean is_in)
{
    g_auto(GStrv) parts = g_strsplit(names, ",", -1);
    qsort(parts, g_strv_length(parts), sizeof *parts, compare_listed_strings);
    GString *set = g_string_new(NULL);
    for (char **zone = parts; *zone != NULL; zone++) {
        if (**zone != '\0' && zones_include(filter, *zone) == is_in &&
            !zones_include(set->str, *zone))
            g_string_append_printf(set, "%s%s", set->len > 0 ? "," : "", *zone);
    }
    return g_string_free(set, FALSE);
}

char *zones_union(const char *a, const char *b)
{
    if (strcmp(a, ZONES_ALL) == 0 || strcmp(b, ZONES_ALL) == 0)
        return g_strdup(ZONES_ALL);
    g_autofree char *both = g_strconcat(a, ",", b, NULL);
    return select_zones(both, ZONES_ALL, TRUE);
}

void zones_add(char **zones, const char *more)
{
    g_autofree char *earlier = *zones;
    *zones = zones_union(earlier, more);
}

char *zones_intersection(const char *a, const char *b)
{
    if (strcmp(a, ZONES_ALL) == 0 || strcmp(a, b) == 0)
        return g_strdup(b);
    return select_zones(a, b, TRUE);
}

char *zones_without(const char *a, const char *b)
{
    return select_zones(a, b, FALSE);
}

json_t *zones_to_json(const char *zones)
{
    json_t *list = json_array();
    g_auto(GStrv) names = g_strsplit(zones, ",", 0);
    for (guint i = 0; names[i] != NULL; i++)
        json_array_append_new(list, json_text(names[i]));
    return list;
}

gboolean name_is_plain(const char *name)
{
    if (name == NULL || !g_ascii_isalnum(name[0]) || strlen(name) > 64)
        return FALSE;
    return name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")] == '\0';
}
