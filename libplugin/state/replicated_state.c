/* Applies each kind of proposal to the replicated state. */
#include "state/replicated_state.h"

#include <string.h>
#include <xxhash.h>

#include "match/edit.h"

#define TELL(replicated, event, ...)                                                               \
    ((replicated)->listener.event != NULL                                                          \
         ? (replicated)->listener.event((replicated)->listener.context, __VA_ARGS__)               \
         : (void)0)

static void claim_free(Claim *claim)
{
    g_free(claim->zone);
    value_free(claim->terms);
    g_tree_unref(claim->scope);
    ruleset_unref(claim->rules);
    g_free(claim);
}

static void grant_claim(void *context, void *owner)
{
    const ReplicatedState *replicated = context;
    Claim *claim = owner;
    claim->granted = TRUE;
    TELL(replicated, claim_granted, claim);
}

ReplicatedState *replicated_new(StateListener listener)
{
    ReplicatedState *replicated = g_new0(ReplicatedState, 1);
    g_autoptr(Ruleset) none = document_empty();
    replicated->rules = document_in_format(none, FORMAT_1, NULL);
    replicated->rule_versions = json_object();
    replicated->members =
        g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)member_free);
    replicated->claims = number_tree_new((GDestroyNotify)claim_free);
    replicated->lock_queue = lock_queue_new(grant_claim, replicated);
    replicated->commits = commit_history_new();
    replicated->registry = registry_new();
    replicated->incomplete = incomplete_new();
    replicated->conflicts = conflict_list_new();
    replicated->listener = listener;
    return replicated;
}

void replicated_free(ReplicatedState *replicated)
{
    if (replicated == NULL)
        return;
    lock_queue_free(replicated->lock_queue);
    g_tree_unref(replicated->commits);
    registry_free(replicated->registry);
    g_tree_unref(replicated->incomplete);
    g_tree_unref(replicated->conflicts);
    g_tree_unref(replicated->claims);
    g_tree_unref(replicated->members);
    json_decref(replicated->rule_versions);
    ruleset_unref(replicated->rules);
    g_free(replicated);
}

/* One whole proposal, as the handlers below get it. */
typedef struct {
    ReplicatedState *replicated;
    const Entry *entry;
    Member *member;
    const Value *body;
} AgreedProposal;

static Member *member_for(ReplicatedState *replicated, const char *zone)
{
    Member *member = g_tree_lookup(replicated->members, zone);
    if (member == NULL)
        g_tree_insert(replicated->members, g_strdup(zone), member = member_new());
    return member;
}

static Claim *claim_at(const ReplicatedState *replicated, const Value *position)
{
    guint64 number = (guint64)value_integer(position);
    return g_tree_lookup(replicated->claims, &number);
}

void replicated_open_claim(ReplicatedState *replicated, Claim *claim)
{
    claim->scope = scope_decode(value_field(claim->terms, CLAIM_SCOPE));
    g_tree_insert(replicated->claims, number_new(claim->position), claim);
    TELL(replicated, claim_leased, claim);
    claim->lock = lock_request(replicated->lock_queue, claim->scope, claim);
}

static void end_claim(ReplicatedState *replicated, Claim *claim, ClaimState state, GBytes *change)
{
    replicated->changes += change != NULL ? 1 : 0;
    TELL(replicated, claim_ended, claim, state, change);
    lock_release(replicated->lock_queue, claim->lock);
    guint64 position = claim->position;
    g_tree_remove(replicated->claims, &position);
}

static gboolean take_join(const AgreedProposal *agreed, GError **error G_GNUC_UNUSED)
{
    agreed->member->newest_format = value_field_u64(agreed->body, JOIN_NEWEST_FORMAT);
    agreed->member->sends_heartbeats =
        value_field_integer(agreed->body, JOIN_SENDS_HEARTBEATS) != 0;
    return TRUE;
}

static Claim *new_claim(const AgreedProposal *agreed, const Value *terms, const Ruleset *rules)
{
    Claim *claim = g_new(Claim, 1);
    *claim = (Claim){.position = agreed->replicated->last.position,
                     .rank = agreed->replicated->last.position,
                     .zone = g_strdup(agreed->entry->zone),
                     .incarnation = agreed->entry->incarnation,
                     .ticket = agreed->entry->ticket,
                     .terms = value_copy(terms),
                     .rules = ruleset_ref(rules)};
    return claim;
}

static gboolean take_claim(const AgreedProposal *agreed, GError **error G_GNUC_UNUSED)
{
    replicated_open_claim(agreed->replicated,
                          new_claim(agreed, agreed->body, agreed->replicated->rules));
    return TRUE;
}

/* A client may have seen this commit in the zone that was making it, so it must still be made. */
static gboolean must_be_completed(const Claim *claim)
{
    return claim->granted && value_field(claim->terms, CLAIM_COMMIT) != NULL;
}

/* The zone that expired the claim gets one in its place, ahead of all that wait. */
static void take_over(const AgreedProposal *agreed, Claim *expired)
{
    ReplicatedState *replicated = agreed->replicated;
    Claim *claim = new_claim(agreed, expired->terms, expired->rules);
    claim->rank = expired->rank;
    claim->scope = g_tree_ref(expired->scope);
    claim->lock = expired->lock;
    lock_pass_to(claim->lock, claim);
    TELL(replicated, claim_ended, expired, CLAIM_EXPIRED, NULL);
    guint64 position = expired->position;
    g_tree_remove(replicated->claims, &position);
    g_tree_insert(replicated->claims, number_new(claim->position), claim);
    TELL(replicated, claim_leased, claim);
    grant_claim(replicated, claim);
}

static void take_gaps(const AgreedProposal *agreed, int field)
{
    incomplete_take(agreed->replicated->incomplete, value_field(agreed->body, field),
                    agreed->replicated->last.position);
}

static void complete_terms(Claim *claim, const Value *late)
{
    static const int FIELDS[] = {CLAIM_USER, CLAIM_METHOD, CLAIM_WRITE_IDS};
    for (guint i = 0; late != NULL && i < G_N_ELEMENTS(FIELDS); i++)
        value_set(claim->terms, FIELDS[i], value_copy(value_field(late, FIELDS[i])));
}

/* NULL unless the entry that ends the claim opens a lease. */
static Value *terms_of_lease(const AgreedProposal *agreed, const Claim *claim)
{
    if (value_field_integer(agreed->body, CHANGE_OPENS_LEASE) == 0 || !claim->granted ||
        lock_is_awaited(claim->lock))
        return NULL;
    return fields("v-su", scope_encode(claim->scope), CLAIM_METHOD_OF_LEASE,
                  value_field_u64(claim->terms, CLAIM_LEASE_MS));
}

static gboolean take_change(const AgreedProposal *agreed, GError **error)
{
    Claim *claim = claim_at(agreed->replicated, value_field(agreed->body, CHANGE_CLAIM));
    g_autoptr(GBytes) change = value_dup_bytes(value_field(agreed->body, CHANGE_PACKED));
    if (claim == NULL || strcmp(claim->zone, agreed->entry->zone) != 0 ||
        (change != NULL && !claim->granted))
        return error_set(error, SKEP_CONFLICT, "its claim has ended");
    const Value *asked = value_field(agreed->body, CHANGE_UNIT);
    if (asked != NULL &&
        !registry_open_unit(agreed->replicated->registry, value_field_u64(claim->terms, CLAIM_TASK),
                            claim->position, asked)) {
        end_claim(agreed->replicated, claim, CLAIM_CHANGED, NULL);
        return error_set(error, SKEP_CONFLICT, "its task has ended");
    }
    if (value_field_integer(agreed->body, CHANGE_COMMIT_LANDED) != 0)
        commit_history_add(agreed->replicated->commits, value_field(claim->terms, CLAIM_COMMIT));
    else if (change != NULL && claim_removes_folders(claim))
        commit_history_forget(agreed->replicated->commits, claim->scope);
    take_gaps(agreed, CHANGE_GAPS);
    conflict_list_take(agreed->replicated->conflicts, value_field(agreed->body, CHANGE_CONFLICTS));
    claim->reserved = value_field(agreed->body, CHANGE_RESERVED);
    complete_terms(claim, value_field(agreed->body, CHANGE_TERMS));
    g_autoptr(Value) lease = terms_of_lease(agreed, claim);
    end_claim(agreed->replicated, claim, CLAIM_CHANGED, change);
    if (lease != NULL)
        replicated_open_claim(agreed->replicated,
                              new_claim(agreed, lease, agreed->replicated->rules));
    return TRUE;
}

static gboolean pass_on(const AgreedProposal *agreed, GError **error G_GNUC_UNUSED)
{
    TELL(agreed->replicated, message_received, agreed->entry->zone, (ProposalKind)agreed->body->id,
         agreed->body);
    return TRUE;
}

static gboolean take_renew(const AgreedProposal *agreed, GError **error)
{
    FOR_EACH_VALUE (position, value_field(agreed->body, RENEW_CLAIMS)) {
        Claim *claim = claim_at(agreed->replicated, position);
        if (claim != NULL) {
            claim->renewals++;
            TELL(agreed->replicated, claim_leased, claim);
        }
    }
    return value_field(agreed->body, RENEW_RESERVED) == NULL || pass_on(agreed, error);
}

static gboolean take_expire(const AgreedProposal *agreed, GError **error)
{
    Claim *claim = claim_at(agreed->replicated, value_field(agreed->body, EXPIRE_CLAIM));
    if (claim == NULL || claim->renewals != value_field_u64(agreed->body, EXPIRE_RENEWALS))
        return error_set(error, SKEP_CONFLICT, "the claim has ended, or was renewed");
    if (must_be_completed(claim))
        take_over(agreed, claim);
    else
        end_claim(agreed->replicated, claim, CLAIM_EXPIRED, NULL);
    return TRUE;
}

static gboolean take_progress(const AgreedProposal *agreed, GError **error G_GNUC_UNUSED)
{
    agreed->member->applied = value_field_u64(agreed->body, PROGRESS_APPLIED);
    agreed->member->checkpoint = value_field_u64(agreed->body, PROGRESS_CHECKPOINT);
    agreed->member->diverged = value_field_u64(agreed->body, PROGRESS_DIVERGED);
    g_free(agreed->member->diverged_tables);
    agreed->member->diverged_tables =
        g_strdup(value_field_text(agreed->body, PROGRESS_DIVERGED_TABLES));
    return TRUE;
}

static gboolean take_rules(const AgreedProposal *agreed, GError **error)
{
    ReplicatedState *replicated = agreed->replicated;
    g_autoptr(json_t) edit = value_field_json(agreed->body, RULES_EDIT);
    Ruleset *rules = document_edit(replicated->rules, edit, error);
    if (rules == NULL)
        return FALSE;
    ruleset_unref(replicated->rules);
    replicated->rules = rules;
    incomplete_follow_rules(replicated->incomplete, rules);
    const char *identity = document_edited_identity(edit);
    if (document_find(rules, identity) != NULL) {
        member_set_u64(replicated->rule_versions, identity, rules->version);
    } else {
        json_object_del(replicated->rule_versions, identity);
        json_object_del(replicated->registry->schedules, identity);
    }
    return TRUE;
}

static gboolean take_proxy(const AgreedProposal *agreed, GError **error)
{
    const char *name = value_field_text(agreed->body, PROXY_NAME);
    if (name == NULL)
        return error_set(error, SKEP_INVALID, "name: it is required");
    /* A proxy with rules from another log must not vouch for versions that are still to come. */
    guint64 version = value_field_u64(agreed->body, PROXY_RULES_VERSION);
    member_note_proxy(agreed->member, name,
                      version <= agreed->replicated->rules->version ? version : 0);
    return TRUE;
}

static void evict_zone(ReplicatedState *replicated, const char *zone)
{
    Member *member = member_for(replicated, zone);
    member->evicted = TRUE;
    g_tree_remove_all(member->proxies);
    /* The latest first, so that none of them is granted on the way. */
    g_autoptr(GPtrArray) claims = tree_values(replicated->claims);
    for (guint i = claims->len; i-- > 0;) {
        Claim *claim = claims->pdata[i];
        if (strcmp(claim->zone, zone) == 0 && !must_be_completed(claim))
            end_claim(replicated, claim, CLAIM_EXPIRED, NULL);
    }
}

static gboolean take_evict(const AgreedProposal *agreed, GError **error)
{
    const char *zone = value_field_text(agreed->body, EVICT_ZONE);
    const char *proxy = value_field_text(agreed->body, EVICT_PROXY);
    if (zone == NULL)
        return error_set(error, SKEP_INVALID, "zone: it is required");
    Member *member = g_tree_lookup(agreed->replicated->members, zone);
    if (member != NULL ? member->evicted : !ruleset_names_zone(agreed->replicated->rules, zone))
        return error_set(error, SKEP_NOT_FOUND, "zone: %s is not a member", zone);
    if (proxy == NULL)
        evict_zone(agreed->replicated, zone);
    else if (member == NULL || !g_tree_remove(member->proxies, proxy))
        return error_set(error, SKEP_NOT_FOUND, "name: zone %s has no proxy %s", zone, proxy);
    return TRUE;
}

static gboolean take_task(const AgreedProposal *agreed, GError **error)
{
    return registry_start(agreed->replicated->registry, agreed->replicated->last.position,
                          agreed->body, error) &&
           pass_on(agreed, error);
}

static gboolean take_note(const AgreedProposal *agreed, GError **error)
{
    if (!registry_note(agreed->replicated->registry, agreed->body, error))
        return FALSE;
    take_gaps(agreed, NOTE_GAPS);
    return pass_on(agreed, error);
}

static gboolean take_answer(const AgreedProposal *agreed, GError **error)
{
    take_gaps(agreed, ANSWER_ENTRY_GAPS);
    registry_answer(agreed->replicated->registry, agreed->entry->zone, agreed->body);
    return pass_on(agreed, error);
}

static gboolean take_schedule(const AgreedProposal *agreed, GError **error)
{
    return registry_schedule(agreed->replicated->registry, agreed->body, error);
}

static gboolean take_accept(const AgreedProposal *agreed, GError **error)
{
    g_autoptr(Key) within = key_decode(value_field(agreed->body, ACCEPT_WITHIN));
    return conflict_list_accept(agreed->replicated->conflicts, within) ||
           error_set(error, SKEP_NOT_FOUND, "there is no conflict%s",
                     within != NULL ? " in a database or table of that name" : "");
}

static gboolean (*const HANDLERS[])(const AgreedProposal *agreed, GError **error) = {
    [PROPOSAL_JOIN] = take_join,     [PROPOSAL_CLAIM] = take_claim,
    [PROPOSAL_CHANGE] = take_change, [PROPOSAL_RENEW] = take_renew,
    [PROPOSAL_EXPIRE] = take_expire, [PROPOSAL_PROGRESS] = take_progress,
    [PROPOSAL_RULES] = take_rules,   [PROPOSAL_PROXY] = take_proxy,
    [PROPOSAL_EVICT] = take_evict,   [PROPOSAL_TASK] = take_task,
    [PROPOSAL_NOTE] = take_note,     [PROPOSAL_QUESTION] = pass_on,
    [PROPOSAL_ANSWER] = take_answer, [PROPOSAL_SCHEDULE] = take_schedule,
    [PROPOSAL_ACCEPT] = take_accept,
};

static gboolean take_proposal(AgreedProposal agreed, GBytes *bytes, GError **error)
{
    g_autoptr(Value) proposal = struct_decode(SKEP_PROTOCOL_COMPACT, bytes_view(bytes), error);
    if (proposal == NULL)
        return FALSE;
    agreed.body = value_at(proposal, 0);
    if (agreed.body == NULL || agreed.body->id <= 0 ||
        agreed.body->id >= (int)G_N_ELEMENTS(HANDLERS))
        return error_set(error, SKEP_CONFLICT, "its kind is unknown to this release; upgrade Skep");
    g_autoptr(GError) refusal = NULL;
    HANDLERS[agreed.body->id](&agreed, &refusal);
    TELL(agreed.replicated, proposal_taken, agreed.entry, refusal);
    return TRUE;
}

LogFingerprint log_fingerprint_of(guint64 position, skep_bytes entry)
{
    return (LogFingerprint){position, XXH3_64bits(entry.data, entry.size)};
}

/* Whatever else the entry does, a release that cannot read it stops there. */
static gboolean follow_format(ReplicatedState *replicated, Format format, GError **error)
{
    Ruleset *rules =
        document_in_format(replicated->rules, MAX(replicated->rules->format, format), error);
    if (rules == NULL)
        return FALSE;
    ruleset_unref(replicated->rules);
    replicated->rules = rules;
    return TRUE;
}

gboolean replicated_take(ReplicatedState *replicated, guint64 position, skep_bytes bytes,
                         GError **error)
{
    Entry entry;
    g_autoptr(Value) storage = entry_decode(bytes, &entry, error);
    if (storage == NULL)
        return FALSE;
    if (replicated->listener.admits != NULL &&
        !replicated->listener.admits(replicated->listener.context, &entry))
        return TRUE;
    gboolean starts_counting = replicated->rules->format < FORMAT_2 && entry.format >= FORMAT_2;
    if (!follow_format(replicated, entry.format, error))
        return FALSE;
    replicated->count += replicated->count > 0 || starts_counting ? 1 : 0;
    replicated->last = log_fingerprint_of(position, bytes);
    Member *member = member_for(replicated, entry.zone);
    guint64 earlier = member->incarnation;
    if (entry.incarnation > earlier) {
        member_begin_incarnation(member, entry.incarnation);
        TELL(replicated, zone_joined, entry.zone, earlier);
        member->generation = 0;
    }
    if (entry.incarnation >= earlier)
        member->generation = MAX(member->generation, entry.generation);
    if (entry.incarnation < earlier || member->evicted)
        return TRUE;
    g_autoptr(GBytes) proposal = member_take_entry(member, &entry);
    return proposal == NULL ||
           take_proposal((AgreedProposal){replicated, &entry, member, NULL}, proposal, error);
}

gboolean replicated_claim_endangers_files(const ReplicatedState *replicated, const Claim *claim)
{
    const Task *task =
        registry_find(replicated->registry, value_field_u64(claim->terms, CLAIM_TASK));
    return claim_removes_folders(claim) ||
           (task != NULL && member_flag(task->request, "deleteFiles"));
}

Format replicated_common_format(const ReplicatedState *replicated)
{
    guint64 format = ORDER_FORMAT;
    FOR_EACH_NODE (node, replicated->members) {
        const Member *member = g_tree_node_value(node);
        if (!member->evicted)
            format = MIN(format, member->newest_format);
    }
    return MAX((Format)format, replicated->rules->format);
}

json_t *replicated_zones_before(const ReplicatedState *replicated, Format format)
{
    json_t *names = json_array();
    FOR_EACH_NODE (node, replicated->members) {
        const Member *member = g_tree_node_value(node);
        if (!member->evicted && member->newest_format < format)
            json_array_append_new(names, json_text(g_tree_node_key(node)));
    }
    return names;
}

guint64 replicated_active_rules_version(const ReplicatedState *replicated)
{
    guint64 version = replicated->rules->version;
    FOR_EACH_NODE (zone, replicated->members) {
        FOR_EACH_NODE (proxy, ((Member *)g_tree_node_value(zone))->proxies)
            version = MIN(version, *(const guint64 *)g_tree_node_value(proxy));
    }
    return version;
}

guint64 replicated_needed_from(const ReplicatedState *replicated)
{
    /* A zone that has a root and has not started yet will want everything. */
    FOR_EACH (const PathRule, rule, replicated->rules->path_rules) {
        FOR_EACH_NODE (root, rule->roots) {
            if (g_tree_lookup(replicated->members, g_tree_node_key(root)) == NULL)
                return 0;
        }
    }
    guint64 position = replicated->last.position;
    FOR_EACH_NODE (node, replicated->members) {
        const Member *member = g_tree_node_value(node);
        if (!member->evicted)
            position = MIN(position, member->checkpoint);
    }
    return position;
}
