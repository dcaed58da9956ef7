/* Finds the fields that both sides have changed, and merges the rest. */
#include "change/merge.h"

#include "catalog/accuracy.h"
#include "catalog/compare.h"
#include "change/rebase.h"
#include "hive/table.h"
#include "wire/codec.h"

#define PARAMETERS "parameters."

enum { MAX_SHOWN_CHARACTERS = 300, MAX_SHOWN_FIELDS = 4 };

GBytes *image_revert(skep_object_kind kind, GBytes *image, GBytes *earlier)
{
    g_autoptr(GBytes) now = image_comparable(kind, image);
    g_autoptr(GBytes) then = image_comparable(kind, earlier);
    g_autoptr(GBytes) reverted = image_merge(image, now, then);
    return g_bytes_ref(image_matches(kind, reverted, earlier) ? reverted : earlier);
}

static gboolean lists(const json_t *differences, const char *field)
{
    FOR_EACH_ITEM (difference, differences) {
        if (member_is(difference, "field", field))
            return TRUE;
    }
    return FALSE;
}

static const char *parameter_of(const json_t *difference)
{
    const char *field = member_text(difference, "field");
    return g_str_has_prefix(field, PARAMETERS) ? field + strlen(PARAMETERS) : "";
}

static gboolean changes_counts(const json_t *differences)
{
    FOR_EACH_ITEM (difference, differences) {
        if (parameter_counts_rows(parameter_of(difference)))
            return TRUE;
    }
    return FALSE;
}

/* A list is shown from its first difference, as that of a wide table's columns is long. */
static char *show(const json_t *value, const json_t *other)
{
    gsize same = 0;
    while (same < json_array_size(value) &&
           json_equal(json_array_get(value, same), json_array_get(other, same)))
        same++;
    g_autoptr(json_t) rest = json_deep_copy(value);
    for (gsize i = 0; i < same; i++)
        json_array_remove(rest, 0);
    g_autofree char *text = json_to_plain_text(rest);
    gboolean is_long = g_utf8_strlen(text, -1) > MAX_SHOWN_CHARACTERS;
    g_autofree char *start = is_long ? g_utf8_substring(text, 0, MAX_SHOWN_CHARACTERS) : NULL;
    return g_strconcat(same > 0 ? "…" : "", start ?: text, is_long ? "…" : "", NULL);
}

/* Of the fields in both `mine` and `theirs`; or, if those are NULL, of any. NULL if none clashes.
 */
static char *describe_clashes(skep_object_kind kind, GBytes *local, GBytes *after,
                              const json_t *mine, const json_t *theirs)
{
    g_autoptr(json_t) between = image_differences(kind, local, after);
    g_autoptr(GString) text = g_string_new(NULL);
    guint count = 0;
    FOR_EACH_ITEM (difference, between) {
        const char *field = member_text(difference, "field");
        if (parameter_is_kept_by_engines(parameter_of(difference)) ||
            (mine != NULL && !(lists(mine, field) && lists(theirs, field))) ||
            ++count > MAX_SHOWN_FIELDS)
            continue;
        const json_t *own = json_object_get(difference, "expected");
        const json_t *other = json_object_get(difference, "found");
        g_autofree char *here = show(own, other);
        g_autofree char *there = show(other, own);
        g_string_append_printf(text, "%s%s is %s here, and %s there", count > 1 ? "; " : "", field,
                               here, there);
    }
    return count > 0 ? g_string_free(g_steal_pointer(&text), FALSE) : NULL;
}

GBytes *image_join(skep_object_kind kind, GBytes *local, GBytes *base, GBytes *after, char **clash)
{
    if (kind == SKEP_OBJECT_STATISTICS)
        return g_bytes_ref(after);
    g_autoptr(json_t) mine = image_differences(kind, base, local);
    g_autoptr(json_t) theirs = image_differences(kind, base, after);
    *clash = describe_clashes(kind, local, after, mine, theirs);
    if (*clash != NULL)
        return NULL;
    g_autoptr(GBytes) merged = image_merge(local, base, after);
    /* An engine would otherwise answer count(*) with the count of only one zone's rows. */
    return changes_counts(mine) && changes_counts(theirs) ? accuracy_set(kind, merged, NULL)
                                                          : g_steal_pointer(&merged);
}

GBytes *image_join_twins(GBytes *local, GBytes *after, char **clash)
{
    if (!image_matches(SKEP_OBJECT_PARTITION, local, after))
        *clash = describe_clashes(SKEP_OBJECT_PARTITION, local, after, NULL, NULL);
    return *clash == NULL ? accuracy_set(SKEP_OBJECT_PARTITION, after, NULL) : NULL;
}
