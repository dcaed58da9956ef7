#include "host/policies/governance_steps.h"

#include "common/json.h"

static Server server_for(const json_t *policy, gboolean is_import)
{
    return g_str_equal(member_text(policy, is_import ? "target" : "source"), THIS_ZONE)
               ? SERVER_OWN
               : SERVER_PEER;
}

static gboolean check_system(const Governance *governance, const json_t *policy, System system,
                             GError **error)
{
    PolicyKind kind = policy_kind(policy);
    if (kind == POLICY_COPY && server_for(policy, FALSE) == server_for(policy, TRUE))
        return HOST_FAIL(error, FAILED, "the source or the target must be this zone");
    return (kind == POLICY_LOAD ||
            governance_require(governance, system, server_for(policy, FALSE), error)) &&
           (kind == POLICY_DUMP ||
            governance_require(governance, system, server_for(policy, TRUE), error));
}

gboolean governance_steps_check(const HostServices *services, const json_t *policy, GError **error)
{
    g_autoptr(GError) problem = NULL;
    for (System system = 0; system < SYSTEM_COUNT; system++)
        if (member_flag(policy, system_name(system)) &&
            !check_system(services->governance, policy, system, &problem))
            return POLICY_FAIL(error, SKEP_INVALID, "%s: %s", system_name(system),
                               problem->message);
    if (!member_flag(policy, "rangerReadOnly"))
        return TRUE;
    if (!member_flag(policy, "ranger") || policy_kind(policy) == POLICY_DUMP)
        return POLICY_FAIL(error, SKEP_INVALID,
                           "rangerReadOnly: it needs ranger, in a policy that loads");
    return governance_require_writer(services->governance, &problem) ||
           POLICY_FAIL(error, SKEP_INVALID, "rangerReadOnly: %s", problem->message);
}

gboolean governance_steps_run(const HostServices *services, const json_t *policy,
                              gboolean is_import, Folder *staging, const json_t *report,
                              json_t *outcomes, GError **error)
{
    json_auto_t *roots = json_array();
    FOR_EACH_ITEM (root, json_object_get(report, "sourceRoots"))
        json_array_append_new(roots,
                              json_pack("[OO]", root, json_object_get(report, "destination")));
    const char *name = member_text(policy, "name");
    g_autofree char *owner = g_strconcat(name != NULL ? "policy " : "series ",
                                         name != NULL ? name : member_text(policy, "series"), NULL);
    /* Loads of different databases may give their series one name. */
    g_autofree char *owner_name =
        g_strjoin(" of ", owner, name ? NULL : member_text(policy, "dbName"), NULL);
    GovernanceStep step = {owner, .server = server_for(policy, is_import), .is_import = is_import,
                           .context = {json_object_get(report, "databases"), staging, services->api,
                                       roots, member_flag(policy, "rangerReadOnly"), owner_name}};
    gboolean ok = TRUE;
    for (step.system = 0; step.system < SYSTEM_COUNT; step.system++)
        if (member_flag(policy, system_name(step.system)))
            ok &= governance_run(services->governance, &step, outcomes, ok ? error : NULL);
    return ok;
}
