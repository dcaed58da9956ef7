/* Expands the roles and groups in a restriction into their users. */
#include "host/governance/ranger_members.h"

#include "common/containers.h"
#include "common/json.h"
#include "host/governance/export_context.h"

#define EVERYONE "public"

static json_t *binding_items(const json_t *policy)
{
    static const char *const lists[] = {"denyPolicyItems", "denyExceptions", "allowExceptions",
                                        "dataMaskPolicyItems", "rowFilterPolicyItems"};
    json_t *items = json_array();
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        json_array_extend(items, json_object_get(policy, lists[i]));
    return items;
}

static const json_t *find_named(const json_t *list, const char *name)
{
    FOR_EACH_ITEM (each, list)
        if (member_is(each, "name", name))
            return each;
    return NULL;
}

static void add_principal(json_t *item, const char *kind, const char *name)
{
    if (!json_is_array(json_object_get(item, kind)))
        json_object_set_new(item, kind, json_array());
    list_add_text(json_object_get(item, kind), name);
}

static gboolean add_members_of_roles(const RangerService *source, json_t *item, GError **error)
{
    if (member_count(item, "roles") == 0)
        return TRUE;
    const json_t *roles =
        ranger_service_get(source, RANGER_API "/roles?" RANGER_ONE_PAGE, "", "", JSON_ARRAY, error);
    /* It grows by the roles that are members of others. */
    json_auto_t *names = json_copy(json_object_get(item, "roles"));
    FOR_EACH_ITEM (name, names) {
        const json_t *role = find_named(roles, json_string_value(name));
        FOR_EACH_ITEM (user, json_object_get(role, "users"))
            add_principal(item, "users", member_text_or_empty(user, "name"));
        FOR_EACH_ITEM (group, json_object_get(role, "groups"))
            add_principal(item, "groups", member_text_or_empty(group, "name"));
        FOR_EACH_ITEM (inner, json_object_get(role, "roles"))
            list_add_text(names, member_text_or_empty(inner, "name"));
    }
    return roles != NULL;
}

/* Sorted, as Ranger's order varies, and the copy would be updated for that. */
static json_t *sorted_names(const json_t *users)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH_ITEM (user, users)
        g_ptr_array_add(names, (char *)member_text_or_empty(user, "name"));
    g_ptr_array_sort(names, compare_listed_strings);
    json_t *list = json_array();
    FOR_EACH (const char, name, names)
        json_array_append_new(list, json_string(name));
    return list;
}

/* A group that is missing has none. The search also finds longer names, after the exact one. */
static json_t *read_users_of(const RangerService *service, const char *name, GError **error)
{
    const json_t *found =
        ranger_service_get(service, "/service/xusers/groups?name=", name, "", JSON_OBJECT, error);
    const json_t *group = find_named(json_object_get(found, "vXGroups"), name);
    if (group == NULL)
        return found != NULL ? json_array() : NULL;
    g_autofree char *id = g_strdup_printf("%" JSON_INTEGER_FORMAT, member_integer(group, "id"));
    const json_t *users = ranger_service_get(service, "/service/xusers/", id,
                                             "/users?" RANGER_ONE_PAGE, JSON_OBJECT, error);
    return users != NULL ? sorted_names(json_object_get(users, "vXUsers")) : NULL;
}

gboolean ranger_members_export(const RangerService *source, json_t *policy, json_t *groups,
                               GError **error)
{
    json_auto_t *items = binding_items(policy);
    FOR_EACH_ITEM (item, items) {
        if (!add_members_of_roles(source, item, error))
            return FALSE;
        FOR_EACH_ITEM (group, json_object_get(item, "groups")) {
            const char *name = json_string_value(group) ?: EVERYONE;
            if (g_str_equal(name, EVERYONE) || json_object_get(groups, name) != NULL)
                continue;
            json_t *users = read_users_of(source, name, error);
            if (users == NULL)
                return FALSE;
            json_object_set_new(groups, name, users);
        }
    }
    return TRUE;
}

static void add_absent(json_t *item, const json_t *users, const json_t *members)
{
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_ITEM (member, members)
        g_hash_table_add(present, (char *)json_string_value(member));
    FOR_EACH_ITEM (user, users)
        if (json_is_string(user) && !g_hash_table_contains(present, json_string_value(user)))
            add_principal(item, "users", json_string_value(user));
}

gboolean ranger_members_import(const RangerService *target, json_t *policy, const json_t *groups,
                               GError **error)
{
    json_auto_t *items = binding_items(policy);
    FOR_EACH_ITEM (item, items) {
        FOR_EACH_ITEM (group, json_object_get(item, "groups")) {
            const json_t *bound = json_object_get(groups, json_string_value(group));
            if (json_array_size(bound) == 0)
                continue;
            json_auto_t *members = read_users_of(target, json_string_value(group), error);
            if (members == NULL)
                return FALSE;
            add_absent(item, bound, members);
        }
    }
    return TRUE;
}
