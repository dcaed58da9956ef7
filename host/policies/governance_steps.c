/* Turns a policy's ranger and atlas fields into governance steps, and runs them. */
#include "host/policies/governance_steps.h"

#include "common/json.h"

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
    GovernanceStep step = {owner, .server = policy_server(policy, is_import),
                           .is_import = is_import,
                           .context = {json_object_get(report, "databases"), staging, services->api,
                                       roots, member_flag(policy, "rangerReadOnly"), owner_name}};
    gboolean ok = TRUE;
    for (step.system = 0; step.system < SYSTEM_COUNT; step.system++)
        if (member_flag(policy, system_name(step.system)))
            ok &= governance_run(services->governance, &step, outcomes, ok ? error : NULL);
    return ok;
}
