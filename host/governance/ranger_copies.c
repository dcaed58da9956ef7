/* Creates, updates and deletes copied policies, in an order that never grants too much. */
#include "host/governance/ranger_copies.h"

#include "common/json.h"
#include "host/governance/ranger_policy.h"
#include "host/governance/ranger_service.h"

static gboolean has_stopped(const Copies *copies)
{
    return HOST_ERROR_MAY_PASS(copies->failure);
}

/* Takes `error`, which may be NULL. The first is kept, unless a later one matters more. */
static void note_failure(Copies *copies, GError *error, gboolean matters_more)
{
    g_autoptr(GError) owned = error;
    if (error == NULL || has_stopped(copies) ||
        (copies->failure != NULL && !matters_more && !HOST_ERROR_MAY_PASS(error)))
        return;
    g_clear_error(&copies->failure);
    copies->failure = g_steal_pointer(&owned);
}

static json_t *call(const Endpoint *target, const json_t *stored, const json_t *wanted,
                    GError **error)
{
    g_autofree char *id = json_dumps(json_object_get(stored, "id"), JSON_ENCODE_ANY);
    g_autofree char *path =
        g_strconcat(RANGER_API "/policy", id != NULL ? "/" : "", id != NULL ? id : "",
                    wanted != NULL ? "?createPrincipalsIfAbsent=true" : "", NULL);
    if (wanted == NULL) {
        g_autoptr(GBytes) ignored =
            endpoint_call(target, &(Exchange){"DELETE", .path = path}, error);
        return NULL;
    }
    json_t *answer = endpoint_ask(
        target, &(Exchange){id != NULL ? "PUT" : "POST", path, .body = wanted}, JSON_OBJECT, error);
    if (answer != NULL &&
        member_count(answer, "additionalResources") < member_count(wanted, "additionalResources"))
        (void)HOST_FAIL(error, FAILED,
                        "the target kept only its first resource set, as Ranger did "
                        "before 2.4");
    return answer;
}

/* Writes `policy` in the place of the pair's stored one. A pair is counted once. */
static GError *write_policy(const Copies *copies, json_t *pair, const json_t *policy)
{
    const json_t *stored = json_object_get(pair, "stored");
    if (has_stopped(copies) || (stored == NULL && policy == NULL) ||
        (stored != NULL && policy != NULL && ranger_policy_matches(stored, policy)))
        return NULL;
    GError *error = NULL;
    json_t *answer = call(copies->target, stored, policy, &error);
    const char *outcome = policy == NULL ? "deleted" : stored == NULL ? "created" : "updated";
    if (error != NULL || !member_flag(pair, "isCounted"))
        export_context_count(copies->context, error != NULL ? "refused" : outcome, 1);
    g_prefix_error(&error, "policy '%s': ", member_text_or_empty(policy ?: stored, "name"));
    json_object_set_new(pair, "isCounted", json_true());
    if (answer != NULL)
        json_object_set_new(pair, "stored", answer);
    return error;
}

static void write_or_note(Copies *copies, json_t *pair, const json_t *policy)
{
    note_failure(copies, write_policy(copies, pair, policy), FALSE);
}

void copies_replace(Copies *copies, const json_t *stored, const json_t *wanted)
{
    json_auto_t *pair = json_pack("{sO}", "stored", stored);
    write_or_note(copies, pair, wanted);
}

/* The one copy that has the policy's name or its resources. NULL if there are two, or none. */
static json_t *find_counterpart(const json_t *stored, const json_t *wanted)
{
    json_t *found = NULL;
    FOR_EACH_ITEM (copy, stored) {
        if (ranger_policies_share_name(copy, wanted) &&
            ranger_policies_share_resources(copy, wanted))
            return copy;
    }
    FOR_EACH_ITEM (copy, stored) {
        if (!ranger_policies_share_name(copy, wanted) &&
            !ranger_policies_share_resources(copy, wanted))
            continue;
        if (found != NULL)
            return NULL;
        found = copy;
    }
    return found;
}

static gboolean remove_item(json_t *list, const json_t *item)
{
    for (gsize i = 0; i < json_array_size(list); i++)
        if (json_array_get(list, i) == item)
            return json_array_remove(list, i) == 0;
    return FALSE;
}

/*
 * Gives {"stored", "wanted"} for each wanted policy. It takes the stored one from its list if an
 * update can clash with no other copy, so that a denial that was renamed has no gap.
 */
static json_t *pair_up(json_t *stored, const json_t *wanted)
{
    json_auto_t *all = json_copy(stored);
    json_t *pairs = json_array();
    FOR_EACH_ITEM (policy, wanted) {
        json_t *counterpart = find_counterpart(all, policy);
        /* Ranger changes no policy's type. */
        gboolean is_paired =
            member_integer(counterpart, "policyType") == member_integer(policy, "policyType") &&
            remove_item(stored, counterpart);
        json_array_append_new(pairs, json_pack("{sO* sO}", "stored", is_paired ? counterpart : NULL,
                                               "wanted", policy));
    }
    return pairs;
}

/* With no more grants than the copy has so far. If it is refused, the copy stays as it is. */
static void write_restriction(Copies *copies, json_t *pair, GError **gap)
{
    const json_t *stored = json_object_get(pair, "stored");
    const json_t *wanted = json_object_get(pair, "wanted");
    if (!ranger_policy_restricts(wanted) || ranger_policies_restrict_alike(stored, wanted))
        return;
    json_auto_t *first = ranger_policy_without_grants(wanted);
    if (member_count(stored, "policyItems") > 0)
        json_object_set(first, "policyItems", json_object_get(stored, "policyItems"));
    GError *error = write_policy(copies, pair, first);
    if (error == NULL)
        return;
    json_object_del(pair, "wanted");
    json_object_set(pair, "wanted", json_object_get(pair, "stored"));
    if (*gap == NULL && !HOST_ERROR_MAY_PASS(error))
        *gap = error;
    else
        note_failure(copies, error, FALSE);
}

static void withhold_grants(Copies *copies, const char *database, const json_t *pairs, GError *gap)
{
    gint64 withheld = 0;
    FOR_EACH_ITEM (pair, pairs) {
        const json_t *wanted = json_object_get(pair, "wanted");
        withheld += member_count(wanted, "policyItems") > 0;
        json_auto_t *rest = ranger_policy_without_grants(wanted);
        write_or_note(copies, pair, rest);
    }
    if (withheld > 0) {
        export_context_count(copies->context, "withheld", withheld);
        g_prefix_error(&gap, "the grants on %s are withheld: ", database);
    }
    note_failure(copies, gap, TRUE);
}

static gboolean is_in_the_way(const json_t *copy, const json_t *wanted)
{
    FOR_EACH_ITEM (policy, wanted)
        if (ranger_policies_share_name(copy, policy) ||
            ranger_policies_share_resources(copy, policy))
            return TRUE;
    return FALSE;
}

void copies_reconcile(Copies *copies, const char *database, json_t *stored, const json_t *wanted,
                      GError *gap)
{
    if (HOST_ERROR_MAY_PASS(gap)) {
        note_failure(copies, gap, TRUE);
        return;
    }
    json_auto_t *pairs = pair_up(stored, wanted);
    /* Deletions free names and resources. No grant outlasts the restriction that went with it. */
    FOR_EACH_ITEM (policy, stored)
        if (!ranger_policy_restricts(policy))
            copies_replace(copies, policy, NULL);
    FOR_EACH_ITEM (policy, stored)
        if (ranger_policy_restricts(policy) && is_in_the_way(policy, wanted))
            copies_replace(copies, policy, NULL);
    FOR_EACH_ITEM (pair, pairs)
        write_restriction(copies, pair, &gap);
    if (gap != NULL)
        withhold_grants(copies, database, pairs, gap);
    else
        FOR_EACH_ITEM (pair, pairs)
            write_or_note(copies, pair, json_object_get(pair, "wanted"));
    /* Last, as the target may stop answering before it has what takes their place. */
    FOR_EACH_ITEM (policy, stored)
        if (ranger_policy_restricts(policy) && !is_in_the_way(policy, wanted))
            copies_replace(copies, policy, NULL);
}
