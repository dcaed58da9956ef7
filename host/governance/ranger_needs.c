/* Finds the restrictions that the target must have itself, and checks that it does. */
#include "host/governance/ranger_needs.h"

#include "common/json.h"
#include "host/governance/ranger_narrow.h"
#include "host/governance/ranger_policy.h"

/* As a plugin downloads them. */
static const json_t *read_tags(const RangerService *service, GError **error)
{
    return ranger_service_get(service, "/service/tags/secure/download/", service->endpoint->name,
                              "?lastKnownVersion=-1", JSON_OBJECT, error);
}

static const json_t *member_by_id(const json_t *object, const char *map, const json_t *id)
{
    g_autofree char *key = g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(id));
    return json_object_get(json_object_get(object, map), key);
}

/* The resources that have the tag, in the database or, if that is NULL, anywhere. */
static json_t *find_tagged(const json_t *tags, const char *tag, const char *database)
{
    json_t *found = json_array();
    FOR_EACH_ITEM (resource, json_object_get(tags, "serviceResources")) {
        json_t *set = json_object_get(resource, "resourceElements");
        const json_t *names = json_object_get(json_object_get(set, "database"), "values");
        gboolean has_tag = FALSE;
        FOR_EACH_ITEM (id, member_by_id(tags, "resourceToTagIds", json_object_get(resource, "id")))
            has_tag |= member_is(member_by_id(tags, "tags", id), "type", tag);
        if (has_tag && (database == NULL || ranger_values_may_match(names, database)))
            json_array_append(found, set);
    }
    return found;
}

/* A tag service serves several kinds of service, and spells an access as KIND:ACCESS. */
static gboolean concerns(const json_t *policy, const char *kind)
{
    g_autofree char *prefix = g_strconcat(kind, ":", NULL);
    json_auto_t *items = ranger_policy_restrictions(policy);
    FOR_EACH_ITEM (item, items) {
        FOR_EACH_ITEM (access, json_object_get(item, "accesses")) {
            const char *type = member_text_or_empty(access, "type");
            if (strchr(type, ':') == NULL || g_str_has_prefix(type, prefix))
                return TRUE;
        }
    }
    return member_flag(policy, "isDenyAllElse");
}

gboolean ranger_needs_add_tags(const RangerService *source, const char *database, json_t *needs,
                               GError **error)
{
    if (*source->tag_service == '\0')
        return TRUE;
    const json_t *policies = ranger_service_list(source, source->tag_service, error);
    FOR_EACH_ITEM (policy, policies) {
        if (!ranger_policy_restricts(policy) || !concerns(policy, source->type))
            continue;
        const json_t *tags = read_tags(source, error);
        if (tags == NULL)
            return FALSE;
        const json_t *named = json_object_get(json_object_get(policy, "resources"), "tag");
        FOR_EACH_ITEM (tag, json_object_get(named, "values")) {
            json_auto_t *tagged = find_tagged(tags, json_string_value(tag), database);
            if (json_array_size(tagged) > 0)
                json_array_append_new(needs, json_pack("{sO sO sO}", "policy", policy, "tag", tag,
                                                       "resources", tagged));
        }
    }
    return policies != NULL;
}

static gboolean has_equivalent(const json_t *policies, const json_t *needed)
{
    FOR_EACH_ITEM (policy, policies)
        if (ranger_policy_satisfies(policy, needed))
            return TRUE;
    return FALSE;
}

static char *describe_resource(const json_t *set)
{
    static const char *const levels[] = {"database", "table", "udf", "column"};
    GString *name = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(levels); i++)
        FOR_EACH_ITEM (value, json_object_get(json_object_get(set, levels[i]), "values"))
            g_string_append_printf(name, "%s%s", name->len > 0 ? "." : "",
                                   json_string_value(value) ?: "");
    return g_string_free(name, FALSE);
}

static gboolean check_tagged(const RangerService *target, const json_t *need, GError **error)
{
    const json_t *tags = read_tags(target, error);
    if (tags == NULL)
        return FALSE;
    json_auto_t *tagged = find_tagged(tags, member_text(need, "tag"), NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_ITEM (set, tagged)
        g_hash_table_add(names, describe_resource(set));
    FOR_EACH_ITEM (set, json_object_get(need, "resources")) {
        g_autofree char *name = describe_resource(set);
        if (!g_hash_table_contains(names, name))
            return HOST_FAIL(error, FAILED, "%s lacks the tag %s at the target", name,
                             member_text(need, "tag"));
    }
    return TRUE;
}

static gboolean check_tag_need(const RangerService *target, const json_t *need, GError **error)
{
    const json_t *policy = json_object_get(need, "policy");
    const json_t *policies = NULL;
    if (*target->tag_service != '\0') {
        policies = ranger_service_list(target, target->tag_service, error);
        if (policies == NULL)
            return FALSE;
    }
    if (has_equivalent(policies, policy))
        return check_tagged(target, need, error);
    return HOST_FAIL(error, FAILED,
                     "tag policy '%s' restricts what has the tag %s. Make the same policy in the "
                     "target's tag service",
                     member_text_or_empty(policy, "name"), member_text(need, "tag"));
}

gboolean ranger_need_check(const RangerService *target, const json_t *need, const PathMap *paths,
                           GError **error)
{
    if (member_text(need, "tag") != NULL)
        return check_tag_need(target, need, error);
    json_auto_t *policy = json_deep_copy(json_object_get(need, "policy"));
    ranger_policy_map_urls(policy, paths);
    return has_equivalent(target->policies, policy) ||
           HOST_FAIL(error, FAILED,
                     "policy '%s' restricts it by a macro, which no copy can confine to one "
                     "database. Make the same policy at the target",
                     member_text_or_empty(policy, "name"));
}
