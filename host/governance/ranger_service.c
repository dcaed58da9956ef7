/* Reads a service and its policies from Ranger, and caches the answers. */
#include "host/governance/ranger_service.h"

#include "common/json.h"
#include "host/governance/export_context.h"

const json_t *ranger_service_get(const RangerService *service, const char *before, const char *name,
                                 const char *after, json_type type, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(name, NULL, FALSE);
    g_autofree char *path = g_strconcat(before, escaped, after, NULL);
    if (json_object_get(service->answers, path) == NULL)
        json_object_set_new(
            service->answers, path,
            endpoint_ask(service->endpoint, &(Exchange){"GET", .path = path}, type, error));
    return json_object_get(service->answers, path);
}

const json_t *ranger_service_list(const RangerService *service, const char *name, GError **error)
{
    return ranger_service_get(service, RANGER_API "/service/", name, "/policy?" RANGER_ONE_PAGE,
                              JSON_ARRAY, error);
}

/* Ranger shows other users only some policies, and the rest would seem to have been deleted. */
static gboolean check_sees_all(const RangerService *service, GError **error)
{
    const json_t *profile =
        ranger_service_get(service, "/service/users/profile", "", "", JSON_OBJECT, error);
    const json_t *roles = json_object_get(profile, "userRoleList");
    return profile != NULL &&
           (list_has_text(roles, "ROLE_SYS_ADMIN") || list_has_text(roles, "ROLE_ADMIN_AUDITOR") ||
            HOST_FAIL(error, FAILED, "%s is neither an admin nor an auditor of %s",
                      service->endpoint->user, service->endpoint->url));
}

gboolean ranger_service_read(RangerService *service, const Endpoint *endpoint, GError **error)
{
    *service = (RangerService){endpoint, .answers = json_object()};
    if (!check_sees_all(service, error))
        return FALSE;
    const json_t *found = ranger_service_get(service, RANGER_API "/service/name/", endpoint->name,
                                             "", JSON_OBJECT, error);
    if (found == NULL)
        return FALSE;
    service->guid = member_text_or_empty(found, "guid");
    service->type = member_text_or_empty(found, "type");
    service->tag_service = member_text_or_empty(found, "tagService");
    if (*service->guid == '\0')
        return HOST_FAIL(error, FAILED, "%s gives no guid for %s", endpoint->url, endpoint->name);
    service->policies = ranger_service_list(service, endpoint->name, error);
    return service->policies != NULL;
}

void ranger_service_clear(RangerService *service)
{
    json_decref(service->answers);
}
