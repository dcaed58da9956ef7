/* Matches a policy's resource patterns against one database. */
#include "host/governance/ranger_narrow.h"

#include "common/json.h"
#include "host/governance/ranger_policy.h"

static const char *text_of(const json_t *value)
{
    return json_string_value(value) ?: "";
}

/* The value with a wildcard for its macros, {USER} or ${{…}}. NULL if it has none. */
static char *widen_macros(const char *value)
{
    const char *first = strchr(value, '{');
    const char *last = strrchr(value, '}');
    if (first == NULL || last == NULL || last < first)
        return NULL;
    if (first > value && first[-1] == '$')
        first--;
    return g_strdup_printf("%.*s*%s", (int)(first - value), value, last + 1);
}

/* ---- Databases ---- */

static gboolean matches(const char *pattern, const char *database)
{
    g_autofree char *lower = g_ascii_strdown(pattern, -1);
    return g_pattern_match_simple(lower, database);
}

gboolean ranger_values_may_match(const json_t *values, const char *database)
{
    FOR_EACH_ITEM (value, values) {
        g_autofree char *wide = widen_macros(text_of(value));
        if (matches(wide ?: text_of(value), database))
            return TRUE;
    }
    return FALSE;
}

static void keep_databases(const json_t *resource, Narrowing *narrowing, json_t *kept)
{
    gboolean excludes = member_flag(resource, "isExcludes");
    gboolean is_listed = FALSE;
    gboolean may_be_listed = FALSE;
    FOR_EACH_ITEM (value, json_object_get(resource, "values")) {
        gboolean is_named = g_ascii_strcasecmp(text_of(value), narrowing->database) == 0;
        g_autofree char *wide = widen_macros(text_of(value));
        if (is_named && !excludes)
            json_array_append(kept, value);
        is_listed |= is_named ||
                     (!narrowing->has_no_wildcards && matches(text_of(value), narrowing->database));
        may_be_listed |= wide != NULL && matches(wide, narrowing->database);
    }
    if (json_array_size(kept) > 0 || (is_listed == excludes && (is_listed || !may_be_listed)))
        return;
    if (!narrowing->takes_general)
        narrowing->has_left_general = TRUE;
    else if (!is_listed && may_be_listed)
        narrowing->depends_on_user = TRUE;
    else
        json_array_append_new(kept, json_string(narrowing->database));
}

/* ---- URLs ---- */

/* The start of the URL, up to and with DATABASE.db. NULL if it is in no such folder. */
static char *folder_of(const char *value, const char *database)
{
    g_autofree char *name = g_strconcat("/", database, ".db/", NULL);
    g_autofree char *url = g_strconcat(value, "/", NULL);
    const char *found = strstr(url, name);
    return found != NULL ? g_strndup(url, (gsize)(found - url) + strlen(name) - 1) : NULL;
}

json_t *ranger_find_folders(const json_t *policies, const char *database)
{
    json_t *folders = json_array();
    FOR_EACH_ITEM (policy, policies) {
        json_auto_t *sets = ranger_policy_sets(policy);
        FOR_EACH_ITEM (set, sets) {
            FOR_EACH_ITEM (url, json_object_get(json_object_get(set, "url"), "values")) {
                g_autofree char *folder = folder_of(text_of(url), database);
                if (folder != NULL && strpbrk(folder, "*?{") == NULL)
                    list_add_text(folders, folder);
            }
        }
    }
    return folders;
}

/* Adds the values that match, within the folder, just what the pattern matches there. */
static void confine_pattern(const char *pattern, const char *folder, json_t *kept)
{
    g_autofree char *inside = g_strconcat(folder, "/", NULL);
    if (g_pattern_match_simple(pattern, folder))
        list_add_text(kept, folder);
    for (const char *rest = pattern; *rest != '\0'; rest++) {
        /* A star at the cut may match on both sides of it, so a cut after it adds nothing. */
        if (rest > pattern && rest[-1] == '*')
            continue;
        g_autofree char *head = g_strndup(pattern, (gsize)(rest - pattern) + (*rest == '*'));
        g_autofree char *value = g_strconcat(inside, rest, NULL);
        if (g_pattern_match_simple(head, inside))
            list_add_text(kept, value);
    }
}

static void confine_url(const char *url, gboolean is_recursive, const json_t *folders, json_t *kept)
{
    g_autofree char *below = g_strconcat(url, g_str_has_suffix(url, "/") ? "*" : "/*", NULL);
    FOR_EACH_ITEM (folder, folders) {
        if (g_str_has_prefix(url, text_of(folder)))
            continue;
        confine_pattern(url, text_of(folder), kept);
        if (is_recursive)
            confine_pattern(below, text_of(folder), kept);
    }
}

static void keep_urls(const json_t *resource, Narrowing *narrowing, json_t *kept)
{
    FOR_EACH_ITEM (value, json_object_get(resource, "values")) {
        g_autofree char *folder = folder_of(text_of(value), narrowing->database);
        g_autofree char *wide = widen_macros(text_of(value));
        json_auto_t *confined = json_array();
        confine_url(wide ?: text_of(value), member_flag(resource, "isRecursive"),
                    narrowing->folders, confined);
        if (folder != NULL)
            list_add_text(kept, text_of(value));
        if (json_array_size(confined) == 0)
            continue;
        if (!narrowing->takes_general)
            narrowing->has_left_general |= folder == NULL;
        else if (wide != NULL)
            narrowing->depends_on_user = TRUE;
        else
            FOR_EACH_ITEM (url, confined)
                list_add_text(kept, text_of(url));
    }
}

/* ---- Policies ---- */

static const char *kind_of(const json_t *set)
{
    return json_object_get(set, "url") != NULL ? "url" : "database";
}

json_t *ranger_narrow_set(const json_t *set, Narrowing *narrowing)
{
    const json_t *resource = json_object_get(set, kind_of(set));
    json_auto_t *kept = json_array();
    (g_str_equal(kind_of(set), "url") ? keep_urls : keep_databases)(resource, narrowing, kept);
    if (json_array_size(kept) == 0)
        return NULL;
    json_t *copy = json_deep_copy(set);
    json_t *narrowed = json_object_get(copy, kind_of(set));
    json_object_set(narrowed, "values", kept);
    if (member_flag(narrowed, "isExcludes"))
        json_object_set_new(narrowed, "isExcludes", json_false());
    return copy;
}

/* With a value that matches nothing, or it could have the very resources of another policy. */
static void set_apart(json_t *copy, const char *database)
{
    const json_t *set = json_object_get(copy, "resources");
    json_object_set_new(copy, "name",
                        json_sprintf("%s (%s)", member_text_or_empty(copy, "name"), database));
    json_array_append_new(json_object_get(json_object_get(set, kind_of(set)), "values"),
                          json_sprintf("%sskep_policy_%" JSON_INTEGER_FORMAT,
                                       g_str_equal(kind_of(set), "url") ? "skep://" : "",
                                       member_integer(copy, "id")));
}

json_t *ranger_narrow(const json_t *policy, Narrowing *narrowing)
{
    json_auto_t *sets = ranger_policy_sets(policy);
    json_auto_t *kept = json_array();
    FOR_EACH_ITEM (set, sets)
        json_array_append_new(kept, ranger_narrow_set(set, narrowing));
    if (json_array_size(kept) == 0)
        return NULL;
    json_t *copy = json_deep_copy(policy);
    if (json_equal(kept, sets))
        return copy;
    json_object_set(copy, "resources", json_array_get(kept, 0));
    json_array_remove(kept, 0);
    json_object_del(copy, "additionalResources");
    if (json_array_size(kept) > 0)
        json_object_set(copy, "additionalResources", kept);
    set_apart(copy, narrowing->database);
    return copy;
}
