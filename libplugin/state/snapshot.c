/* Encodes the replicated state as a snapshot, and restores it from one. */
#include "state/snapshot.h"

#include "match/document.h"
#include "wire/pack.h"

enum {
    SNAPSHOT_FORMAT = 1,
    SNAPSHOT_POSITION,
    SNAPSHOT_DIGEST,
    SNAPSHOT_CHANGES,
    SNAPSHOT_RULES, /* Each version that is still in use, the latest last. */
    SNAPSHOT_RULE_VERSIONS,
    SNAPSHOT_MEMBERS,
    SNAPSHOT_CLAIMS, /* By rank. */
    SNAPSHOT_POINTERS,
    SNAPSHOT_REGISTRY,
    SNAPSHOT_INCOMPLETE,
    SNAPSHOT_COUNT,
    SNAPSHOT_CONFLICTS,
};
enum { ZONE_NAME = 1, ZONE_MEMBER };
enum {
    OPEN_POSITION = 1,
    OPEN_ZONE,
    OPEN_INCARNATION,
    OPEN_TICKET,
    OPEN_TERMS,
    OPEN_RULES_VERSION,
    OPEN_RENEWALS,
    OPEN_RANK,
    OPEN_FORMAT, /* Absent: 1. */
};

GBytes *replicated_snapshot(const ReplicatedState *replicated)
{
    g_autoptr(GTree) in_use = number_tree_new(NULL);
    g_tree_insert(in_use, number_new(replicated->rules->version), replicated->rules);
    g_autoptr(GTree) by_rank = number_tree_new(NULL);
    FOR_EACH_NODE (node, replicated->claims)
        g_tree_insert(by_rank, number_new(((const Claim *)g_tree_node_value(node))->rank),
                      g_tree_node_value(node));
    Value *claims = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, by_rank) {
        const Claim *claim = g_tree_node_value(node);
        g_tree_insert(in_use, number_new(claim->rules->version), claim->rules);
        value_append(claims, fields("usuuvuuui", claim->position, claim->zone, claim->incarnation,
                                    claim->ticket, value_copy(claim->terms), claim->rules->version,
                                    claim->renewals, claim->rank, (int)claim->rules->format));
    }
    Value *rules = value_new_list(T_STRING);
    FOR_EACH_NODE (node, in_use)
        value_append(rules, value_new_json(((const Ruleset *)g_tree_node_value(node))->document));
    Value *members = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, replicated->members)
        value_append(members,
                     fields("sv", g_tree_node_key(node), member_encode(g_tree_node_value(node))));
    g_autoptr(Value) snapshot =
        fields("iuuuvvvvvvvuv", (int)replicated->rules->format, replicated->last.position,
               replicated->last.digest, replicated->changes, rules,
               value_new_json(replicated->rule_versions), members, claims,
               commit_history_encode(replicated->commits), registry_encode(replicated->registry),
               incomplete_encode(replicated->incomplete), replicated->count,
               conflict_list_encode(replicated->conflicts));
    return pack(snapshot);
}

static gboolean incomplete(GError **error)
{
    return error_set(error, SKEP_INVALID, "it is incomplete");
}

static Ruleset *in_stored_format(const Ruleset *rules, const Value *stored, int field,
                                 GError **error)
{
    gint64 format = value_field_integer(stored, field);
    return rules != NULL
               ? document_in_format(rules, (Format)CLAMP(format, FORMAT_1, ORDER_FORMAT), error)
               : NULL;
}

static gboolean restore_rules(ReplicatedState *replicated, const Value *snapshot, GTree *by_version,
                              GError **error)
{
    FOR_EACH_VALUE (text, value_field(snapshot, SNAPSHOT_RULES)) {
        g_autoptr(Ruleset) read = document_parse((skep_bytes){value_text(text), text->size}, error);
        Ruleset *rules = in_stored_format(read, snapshot, SNAPSHOT_FORMAT, error);
        if (rules == NULL)
            return FALSE;
        g_tree_insert(by_version, number_new(rules->version), ruleset_ref(rules));
        ruleset_unref(replicated->rules);
        replicated->rules = rules;
    }
    g_autoptr(json_t) versions = value_field_json(snapshot, SNAPSHOT_RULE_VERSIONS);
    return json_object_update(replicated->rule_versions, versions) == 0 || incomplete(error);
}

static gboolean restore_claim(ReplicatedState *replicated, const Value *item,
                              GTree *rules_by_version)
{
    guint64 version = value_field_u64(item, OPEN_RULES_VERSION);
    g_autoptr(Ruleset) rules =
        in_stored_format(g_tree_lookup(rules_by_version, &version), item, OPEN_FORMAT, NULL);
    if (rules == NULL || value_field_text(item, OPEN_ZONE) == NULL)
        return FALSE;
    Claim *claim = g_new(Claim, 1);
    *claim = (Claim){.position = value_field_u64(item, OPEN_POSITION),
                     .rank = value_field_u64(item, OPEN_RANK),
                     .zone = g_strdup(value_field_text(item, OPEN_ZONE)),
                     .incarnation = value_field_u64(item, OPEN_INCARNATION),
                     .ticket = value_field_u64(item, OPEN_TICKET),
                     .terms = value_copy(value_field(item, OPEN_TERMS)),
                     .rules = ruleset_ref(rules),
                     .renewals = value_field_u64(item, OPEN_RENEWALS)};
    replicated_open_claim(replicated, claim);
    return TRUE;
}

gboolean replicated_restore(ReplicatedState *replicated, skep_bytes bytes, GError **error)
{
    g_autoptr(Value) snapshot = unpack(bytes, error);
    if (snapshot == NULL)
        return FALSE;
    if (value_field_integer(snapshot, SNAPSHOT_FORMAT) > ORDER_FORMAT)
        return error_set(error, SKEP_CONFLICT,
                         "its format is newer than this release reads; upgrade Skep");
    g_autoptr(GTree) rules_by_version = number_tree_new((GDestroyNotify)ruleset_unref);
    if (!restore_rules(replicated, snapshot, rules_by_version, error))
        return FALSE;
    replicated->last = (LogFingerprint){value_field_u64(snapshot, SNAPSHOT_POSITION),
                                        value_field_u64(snapshot, SNAPSHOT_DIGEST)};
    replicated->changes = value_field_u64(snapshot, SNAPSHOT_CHANGES);
    replicated->count = value_field_u64(snapshot, SNAPSHOT_COUNT);
    commit_history_decode(replicated->commits, value_field(snapshot, SNAPSHOT_POINTERS));
    incomplete_decode(replicated->incomplete, value_field(snapshot, SNAPSHOT_INCOMPLETE));
    conflict_list_take(replicated->conflicts, value_field(snapshot, SNAPSHOT_CONFLICTS));
    registry_restore(replicated->registry, value_field(snapshot, SNAPSHOT_REGISTRY));
    FOR_EACH_VALUE (zone, value_field(snapshot, SNAPSHOT_MEMBERS)) {
        if (value_field_text(zone, ZONE_NAME) == NULL)
            return incomplete(error);
        g_tree_insert(replicated->members, g_strdup(value_field_text(zone, ZONE_NAME)),
                      member_decode(value_field(zone, ZONE_MEMBER)));
    }
    FOR_EACH_VALUE (claim, value_field(snapshot, SNAPSHOT_CLAIMS)) {
        if (!restore_claim(replicated, claim, rules_by_version))
            return incomplete(error);
    }
    return TRUE;
}
