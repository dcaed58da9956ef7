/* Exports the policies of some databases from the source's Ranger. */
#include "common/bytes.h"
#include "common/json.h"
#include "host/governance/ranger.h"
#include "host/governance/ranger_members.h"
#include "host/governance/ranger_narrow.h"
#include "host/governance/ranger_needs.h"
#include "host/governance/ranger_policy.h"

typedef struct {
    RangerService source;
    const ExportContext *context;
    json_t *document;
} Export;

/* For what can only show that a restriction has no force. If Ranger will not say, it has. */
static gboolean get_if_allowed(const Export *export, const char *before, const char *name,
                               const json_t **answer, GError **error)
{
    g_autoptr(GError) problem = NULL;
    *answer = ranger_service_get(&export->source, before, name, "", JSON_OBJECT, &problem);
    if (!HOST_ERROR_MAY_PASS(problem))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

/* Masks and row filters match as the service's definition says, by default with no wildcards. */
static gboolean read_wildcards(const Export *export, const json_t *policy, Narrowing *narrowing,
                               GError **error)
{
    json_int_t type = member_integer(policy, "policyType");
    const json_t *definition = NULL;
    if (type != RANGER_ACCESS && !get_if_allowed(export, RANGER_API "/servicedef/name/",
                                                 export->source.type, &definition, error))
        return FALSE;
    const json_t *part =
        json_object_get(definition, type == RANGER_MASK ? "dataMaskDef" : "rowFilterDef");
    FOR_EACH_ITEM (resource, json_object_get(part, "resources"))
        if (member_is(resource, "name", "database"))
            narrowing->has_no_wildcards =
                member_is(json_object_get(resource, "matcherOptions"), "wildCard", "false");
    return TRUE;
}

/* A security zone's policy governs only what the zone holds, whatever its patterns match. */
static gboolean read_zone(const Export *export, const json_t *policy, Narrowing *narrowing,
                          GError **error)
{
    const char *name = member_text_or_empty(policy, "zoneName");
    const json_t *zone = NULL;
    if (*name != '\0' && !get_if_allowed(export, RANGER_API "/zones/name/", name, &zone, error))
        return FALSE;
    const json_t *held =
        json_object_get(json_object_get(zone, "services"), export->source.endpoint->name);
    narrowing->takes_general = zone == NULL;
    FOR_EACH_ITEM (set, json_object_get(held, "resources"))
        narrowing->takes_general |=
            json_object_get(set, "url") != NULL ||
            ranger_values_may_match(json_object_get(set, "database"), narrowing->database);
    return TRUE;
}

static json_t *list_for(const Export *export, const char *member, const char *database)
{
    json_t *lists = json_object_get(export->document, member);
    if (json_object_get(lists, database) == NULL)
        json_object_set_new(lists, database, json_array());
    return json_object_get(lists, database);
}

static gboolean export_policy(const Export *export, const json_t *policy, Narrowing narrowing,
                              GError **error)
{
    if (ranger_policy_restricts(policy) && (!read_zone(export, policy, &narrowing, error) ||
                                            !read_wildcards(export, policy, &narrowing, error)))
        return FALSE;
    json_auto_t *copy = ranger_narrow(policy, &narrowing);
    export_context_count(export->context, "exported", copy != NULL);
    export_context_count(export->context, "general", narrowing.has_left_general);
    if (narrowing.depends_on_user)
        json_array_append_new(list_for(export, "needs", narrowing.database),
                              json_pack("{sO}", "policy", policy));
    if (copy == NULL)
        return TRUE;
    json_array_append(list_for(export, "databases", narrowing.database), copy);
    return ranger_members_export(&export->source, copy, json_object_get(export->document, "groups"),
                                 error);
}

static gboolean export_database(const Export *export, const char *database, GError **error)
{
    json_auto_t *folders = ranger_find_folders(export->source.policies, database);
    list_for(export, "databases", database);
    FOR_EACH_ITEM (policy, export->source.policies)
        if (!ranger_policy_is_from(policy, RANGER_READ_ONLY) &&
            !export_policy(export, policy, (Narrowing){database, .folders = folders}, error))
            return FALSE;
    return ranger_needs_add_tags(&export->source, database, list_for(export, "needs", database),
                                 error);
}

gboolean ranger_export(const Endpoint *source, const ExportContext *context, GError **error)
{
    g_auto(RangerService) service = {0};
    if (!ranger_service_read(&service, source, error))
        return FALSE;
    json_auto_t *document = json_pack(
        "{si ss sb s{} s{} s{}}", "format", RANGER_EXPORT_FORMAT, "origin", service.guid, "isEmpty",
        json_array_size(service.policies) == 0, "databases", "needs", "groups");
    export_context_count(context, "exported", 0);
    export_context_count(context, "general", 0);
    FOR_EACH_ITEM (name, context->databases)
        if (!export_database(&(Export){service, context, document}, json_string_value(name), error))
            return FALSE;
    g_autofree char *text = json_to_text(document);
    return folder_write(context->folder, RANGER_EXPORT_FILE, bytes_of_text(text), error);
}
