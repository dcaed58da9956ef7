/* Labels, compares and rewrites Ranger policies. */
#include "host/governance/ranger_policy.h"

#include "common/json.h"

#define LABEL_PREFIX "skep/"

char *ranger_label(const char *origin, const char *database)
{
    return g_strconcat(LABEL_PREFIX, origin, "/", database, NULL);
}

gboolean ranger_policy_has_label(const json_t *policy, const char *label)
{
    return list_has_text(json_object_get(policy, "policyLabels"), label);
}

static gboolean starts_with(const json_t *text, const char *prefix)
{
    return json_is_string(text) && g_str_has_prefix(json_string_value(text), prefix);
}

gboolean ranger_label_is_from(const json_t *label, const char *origin)
{
    g_autofree char *prefix = ranger_label(origin, "");
    return starts_with(label, prefix);
}

gboolean ranger_policy_is_from(const json_t *policy, const char *origin)
{
    FOR_EACH_ITEM (label, json_object_get(policy, "policyLabels"))
        if (ranger_label_is_from(label, origin))
            return TRUE;
    return FALSE;
}

const char *ranger_policy_database(const json_t *policy)
{
    FOR_EACH_ITEM (label, json_object_get(policy, "policyLabels")) {
        if (!starts_with(label, LABEL_PREFIX) || ranger_label_is_from(label, RANGER_OWNER))
            continue;
        const char *slash = strchr(json_string_value(label) + strlen(LABEL_PREFIX), '/');
        if (slash != NULL)
            return slash + 1;
    }
    return "";
}

/* ---- What it holds ---- */

json_t *ranger_policy_sets(const json_t *policy)
{
    json_t *sets = json_pack("[O*]", json_object_get(policy, "resources"));
    json_array_extend(sets, json_object_get(policy, "additionalResources"));
    return sets;
}

json_t *ranger_policy_restrictions(const json_t *policy)
{
    json_t *items = json_array();
    json_array_extend(items, json_object_get(policy, "denyPolicyItems"));
    json_array_extend(items, json_object_get(policy, "dataMaskPolicyItems"));
    json_array_extend(items, json_object_get(policy, "rowFilterPolicyItems"));
    return items;
}

gboolean ranger_policy_restricts(const json_t *policy)
{
    json_auto_t *items = ranger_policy_restrictions(policy);
    return !json_is_false(json_object_get(policy, "isEnabled")) &&
           (json_array_size(items) > 0 || member_flag(policy, "isDenyAllElse"));
}

json_t *ranger_policy_without_grants(const json_t *policy)
{
    if (!ranger_policy_restricts(policy))
        return NULL;
    json_t *copy = json_deep_copy(policy);
    json_object_set_new(copy, "policyItems", json_array());
    /* Ranger refuses a policy that has no item, unless it audits. */
    if (member_flag(policy, "isDenyAllElse"))
        json_object_set_new(copy, "isAuditEnabled", json_true());
    return copy;
}

/* ---- At the target ---- */

static void forget_assigned(json_t *policy)
{
    static const char *const assigned[] = {
        "id",         "guid",       "version",           "createdBy",  "updatedBy",
        "createTime", "updateTime", "resourceSignature", "serviceType"};
    for (gsize i = 0; i < G_N_ELEMENTS(assigned); i++)
        json_object_del(policy, assigned[i]);
}

void ranger_policy_adopt(json_t *policy, const char *service, const char *label)
{
    forget_assigned(policy);
    json_t *labels = json_pack("[s]", label);
    FOR_EACH_ITEM (own, json_object_get(policy, "policyLabels"))
        if (!starts_with(own, LABEL_PREFIX))
            json_array_append(labels, own);
    json_object_set_new(policy, "policyLabels", labels);
    json_object_set_new(policy, "service", json_string(service));
}

/* Two spellings of a root give one URL, and Ranger refuses a value that is repeated. */
void ranger_policy_map_urls(json_t *policy, const PathMap *paths)
{
    json_auto_t *sets = ranger_policy_sets(policy);
    FOR_EACH_ITEM (set, sets) {
        json_t *resource = json_object_get(set, "url");
        json_auto_t *mapped = json_array();
        FOR_EACH_ITEM (url, json_object_get(resource, "values")) {
            path_map_apply(paths, url);
            list_add_text(mapped, json_string_value(url));
        }
        json_object_set(resource, "values", mapped);
    }
}

/* Takes `who`. */
static json_t *item_of_writes(const char *kind, json_t *who)
{
    static const char *const writes[] = {"create", "update", "drop", "alter",
                                         "index",  "lock",   "write"};
    json_t *accesses = json_array();
    for (gsize i = 0; i < G_N_ELEMENTS(writes); i++)
        json_array_append_new(accesses, json_pack("{ss sb}", "type", writes[i], "isAllowed", TRUE));
    return json_pack("[{so so}]", "accesses", accesses, kind, who);
}

/* The second value keeps the resources apart from those of any ordinary policy. */
static json_t *deny_writes(const char *database, const char *kind, const char *writer)
{
    json_t *resources = json_pack("{s{s[s]} s{s[ss]}}", "database", "values", database, kind,
                                  "values", "*", "skep_read_only");
    if (g_str_equal(kind, "table"))
        json_object_set_new(resources, "column", json_pack("{s[s]}", "values", "*"));
    return json_pack("{so sb sb si si so so so}", "name",
                     json_sprintf("%s is read-only (%s)", database, kind), "isEnabled", TRUE,
                     "isAuditEnabled", TRUE, "policyType", 0, "policyPriority", 1, "resources",
                     resources, "denyPolicyItems",
                     item_of_writes("groups", json_pack("[s]", "public")), "denyExceptions",
                     item_of_writes("users", json_pack("[s]", writer)));
}

json_t *ranger_policies_denying_writes(const char *database, const char *writer)
{
    return json_pack("[oo]", deny_writes(database, "table", writer),
                     deny_writes(database, "udf", writer));
}

/* ---- Comparing ---- */

static gboolean is_blank(const json_t *value)
{
    return value == NULL || json_is_null(value) || json_is_false(value) ||
           (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0) ||
           (json_is_string(value) && json_string_length(value) == 0);
}

static gboolean is_same(const json_t *a, const json_t *b);

static gboolean members_are_in(const json_t *some, const json_t *other)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)some, key, value)
        if (!is_same(value, json_object_get(other, key)))
            return FALSE;
    return TRUE;
}

/* Ranger fills in what is left out, and its versions differ in which blanks they write. */
static gboolean is_same(const json_t *a, const json_t *b)
{
    if (is_blank(a) || is_blank(b))
        return is_blank(a) && is_blank(b);
    if (json_is_object(a) && json_is_object(b))
        return members_are_in(a, b) && members_are_in(b, a);
    if (!json_is_array(a) || json_array_size(a) != json_array_size(b))
        return json_equal(a, b);
    for (gsize i = 0; i < json_array_size(a); i++)
        if (!is_same(json_array_get(a, i), json_array_get(b, i)))
            return FALSE;
    return TRUE;
}

static gboolean agree_on(const json_t *a, const json_t *b, const char *key)
{
    return is_same(json_object_get(a, key), json_object_get(b, key));
}

gboolean ranger_policies_share_name(const json_t *a, const json_t *b)
{
    return agree_on(a, b, "name") && agree_on(a, b, "zoneName");
}

gboolean ranger_policies_share_resources(const json_t *a, const json_t *b)
{
    return agree_on(a, b, "resources") && agree_on(a, b, "additionalResources") &&
           agree_on(a, b, "policyType") && agree_on(a, b, "policyPriority") &&
           agree_on(a, b, "zoneName");
}

gboolean ranger_policies_restrict_alike(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {
        "isEnabled",           "isDenyAllElse",        "denyPolicyItems", "denyExceptions",
        "dataMaskPolicyItems", "rowFilterPolicyItems", "conditions",      "validitySchedules"};
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++)
        if (!agree_on(a, b, keys[i]))
            return FALSE;
    return ranger_policies_share_resources(a, b);
}

gboolean ranger_policy_satisfies(const json_t *policy, const json_t *needed)
{
    return ranger_policies_restrict_alike(policy, needed) &&
           (!member_flag(needed, "isDenyAllElse") || (agree_on(policy, needed, "policyItems") &&
                                                      agree_on(policy, needed, "allowExceptions")));
}

/* Ranger keeps labels as a set. */
static gboolean have_same_labels(const json_t *a, const json_t *b)
{
    const json_t *labels = json_object_get(a, "policyLabels");
    FOR_EACH_ITEM (label, labels)
        if (!ranger_policy_has_label(b, json_string_value(label)))
            return FALSE;
    return json_array_size(labels) == member_count(b, "policyLabels");
}

static json_t *substance_of(const json_t *policy)
{
    json_t *copy = json_copy((json_t *)policy);
    forget_assigned(copy);
    json_object_del(copy, "policyLabels");
    return copy;
}

gboolean ranger_policy_matches(const json_t *stored, const json_t *wanted)
{
    json_auto_t *left = substance_of(stored);
    json_auto_t *right = substance_of(wanted);
    return is_same(left, right) && have_same_labels(stored, wanted);
}
