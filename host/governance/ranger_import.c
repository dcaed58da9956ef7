/* Makes the target's copies of Ranger policies match an export. */
#include "common/json.h"
#include "host/governance/ranger.h"
#include "host/governance/ranger_copies.h"
#include "host/governance/ranger_members.h"
#include "host/governance/ranger_narrow.h"
#include "host/governance/ranger_needs.h"
#include "host/governance/ranger_policy.h"

typedef struct {
    const RangerService *target;
    const ExportContext *context;
    const PathMap *paths;
    const json_t *export;
    const char *origin;
    const char *owner_label; /* The label of the copies that this rule or policy follows. */
    Copies copies;
} Import;

static const json_t *exported(const Import *import, const char *member, const char *database)
{
    return json_object_get(json_object_get(import->export, member), database);
}

static gboolean is_of_first_release(const json_t *export)
{
    return json_object_get(export, "needs") == NULL;
}

/* The first release narrowed only a policy's first resource set. */
static void narrow_other_sets(json_t *policy, const char *database)
{
    Narrowing narrowing = {database, .takes_general = ranger_policy_restricts(policy)};
    json_t *kept = json_array();
    FOR_EACH_ITEM (set, json_object_get(policy, "additionalResources"))
        json_array_append_new(kept, ranger_narrow_set(set, &narrowing));
    json_object_set_new(policy, "additionalResources", kept);
}

static void set_read_only(Import *import, const char *database)
{
    const ExportContext *context = import->context;
    g_autofree char *label = ranger_label(RANGER_READ_ONLY, database);
    json_auto_t *stored = json_array();
    json_auto_t *wanted = context->is_read_only
                              ? ranger_policies_denying_writes(database, context->metastore_user)
                              : json_array();
    FOR_EACH_ITEM (policy, import->target->policies)
        if (ranger_policy_has_label(policy, label))
            json_array_append(stored, policy);
    FOR_EACH_ITEM (policy, wanted)
        ranger_policy_adopt(policy, import->target->endpoint->name, label);
    copies_reconcile(&import->copies, database, stored, wanted, NULL);
}

/* With those that it made from an earlier source, such as a service that was since made anew. */
static json_t *find_copies(const Import *import, const char *database)
{
    json_t *found = json_array();
    FOR_EACH_ITEM (policy, import->target->policies)
        if (g_strcmp0(ranger_policy_database(policy), database) == 0 &&
            (ranger_policy_is_from(policy, import->origin) ||
             ranger_policy_has_label(policy, import->owner_label)))
            json_array_append(found, policy);
    return found;
}

/* Rules and policies that share a database would otherwise undo each other's labels. */
static void add_owner_labels(const Import *import, json_t *policy, const json_t *stored)
{
    json_t *labels = json_object_get(policy, "policyLabels");
    list_add_text(labels, import->owner_label);
    FOR_EACH_ITEM (copy, stored)
        if (ranger_policies_share_name(copy, policy))
            FOR_EACH_ITEM (label, json_object_get(copy, "policyLabels"))
                if (ranger_label_is_from(label, RANGER_OWNER))
                    list_add_text(labels, json_string_value(label));
}

static void import_database(Import *import, const char *database)
{
    g_autofree char *label = ranger_label(import->origin, database);
    json_auto_t *stored = find_copies(import, database);
    json_auto_t *wanted = json_array();
    GError *gap = NULL;
    FOR_EACH_ITEM (policy, exported(import, "databases", database)) {
        if (ranger_policy_is_from(policy, import->target->guid))
            continue;
        if (is_of_first_release(import->export))
            narrow_other_sets(policy, database);
        ranger_policy_adopt(policy, import->target->endpoint->name, label);
        ranger_policy_map_urls(policy, import->paths);
        add_owner_labels(import, policy, stored);
        if (gap == NULL)
            ranger_members_import(import->target, policy, json_object_get(import->export, "groups"),
                                  &gap);
        json_array_append(wanted, policy);
    }
    FOR_EACH_ITEM (need, exported(import, "needs", database))
        if (gap == NULL)
            ranger_need_check(import->target, need, import->paths, &gap);
    copies_reconcile(&import->copies, database, stored, wanted, gap);
}

/* Its grants go, as revocations would no longer reach them. Data may remain, so restrictions do. */
static void retire(Import *import, const json_t *copy)
{
    json_auto_t *rest = ranger_policy_without_grants(copy);
    json_t *labels = json_object_get(rest, "policyLabels");
    for (gsize i = json_array_size(labels); i-- > 0;)
        if (g_strcmp0(json_string_value(json_array_get(labels, i)), import->owner_label) == 0)
            json_array_remove(labels, i);
    copies_replace(&import->copies, copy, rest);
}

/* Retires or narrows a copy from this origin that the export does not mention. */
static void update_unexported_copy(Import *import, const json_t *copy)
{
    const char *database = ranger_policy_database(copy);
    gboolean is_imported = list_has_text(import->context->databases, database);
    gboolean is_exported = exported(import, "databases", database) != NULL;
    if (is_imported ? member_flag(import->export, "isEmpty")
                    : !is_exported && ranger_policy_has_label(copy, import->owner_label)) {
        retire(import, copy);
    } else if (!is_imported && !ranger_policy_is_from(copy, RANGER_OWNER)) {
        json_auto_t *narrowed = json_deep_copy(copy);
        narrow_other_sets(narrowed, database);
        copies_replace(&import->copies, copy, narrowed);
        export_context_count(import->context, "unfollowed", 1);
    }
}

static void import_all(Import *import)
{
    FOR_EACH_ITEM (name, import->context->databases) {
        set_read_only(import, json_string_value(name));
        if (import->export != NULL && !member_flag(import->export, "isEmpty"))
            import_database(import, json_string_value(name));
    }
    FOR_EACH_ITEM (policy, import->target->policies)
        if (import->export != NULL && ranger_policy_is_from(policy, import->origin))
            update_unexported_copy(import, policy);
}

static gboolean check_export(const json_t *export, const ExportContext *context, GError **error)
{
    json_int_t format = member_integer(export, "format");
    if (format > RANGER_EXPORT_FORMAT)
        return HOST_FAIL(error, FAILED, RANGER_EXPORT_FILE " has a newer format. Upgrade Skep");
    if (format < RANGER_EXPORT_FORMAT || *member_text_or_empty(export, "origin") == '\0' ||
        !json_is_boolean(json_object_get(export, "isEmpty")))
        return HOST_FAIL(error, FAILED, RANGER_EXPORT_FILE " is damaged");
    FOR_EACH_ITEM (name, context->databases)
        if (!json_is_array(
                json_object_get(json_object_get(export, "databases"), json_string_value(name))))
            return HOST_FAIL(error, FAILED, "the source has not exported the policies of %s",
                             json_string_value(name));
    return TRUE;
}

static json_t *read_export(const ExportContext *context, GError **error)
{
    g_autoptr(GBytes) bytes = NULL;
    if (!export_context_read(context, RANGER_EXPORT_FILE, &bytes, error))
        return NULL;
    if (bytes == NULL)
        return HOST_FAIL_NULL(error, FAILED, "the source has exported no policies");
    json_auto_t *export =
        json_loadb(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0, NULL);
    return check_export(export, context, error) ? g_steal_pointer(&export) : NULL;
}

gboolean ranger_import(const Endpoint *target, const ExportContext *context, GError **error)
{
    /* A standby is promoted when its source is down, so its denials need no export. */
    json_auto_t *export = context->has_export_failed ? NULL : read_export(context, error);
    g_auto(RangerService) service = {0};
    if ((export == NULL && !context->has_export_failed) ||
        !ranger_service_read(&service, target, error))
        return FALSE;
    const char *origin = member_text_or_empty(export, "origin");
    if (g_str_equal(service.guid, origin))
        return HOST_FAIL(error, FAILED, "the source and the target are one service");
    g_autoptr(PathMap) paths = path_map_new(context);
    g_autofree char *owner_label = ranger_label(RANGER_OWNER, context->owner_name);
    Import import = {
        &service, context, paths, export, origin, owner_label, {target, context, NULL}};
    import_all(&import);
    if (import.copies.failure != NULL) {
        g_propagate_error(error, import.copies.failure);
        return FALSE;
    }
    return export == NULL || !is_of_first_release(export) ||
           HOST_FAIL(error, FAILED,
                     "the policies are loaded, but the release that exported them left out some "
                     "kinds of restriction. Upgrade the source, and dump again");
}
