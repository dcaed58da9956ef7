/* Decides when a write must ask for inventories, and collects the other zones' answers. */
#include "engine/inventory_requests.h"

#include <string.h>

#include "apply/folder_actions.h"
#include "engine/heartbeats.h"
#include "engine/outbox.h"
#include "hive/table.h"
#include "work/inventory.h"
#include "work/origin/foreign_folders.h"
#include "work/write_set.h"

enum { MAX_ALIKE = 10000, MAX_DROPPED = 10000, DROPPED_KEPT_MS = 10 * 60 * 1000 };
enum { LEASES_FOR_A_BUSY_ZONE = 5 };

/* What the order knew of a zone when it failed to answer. */
typedef struct {
    guint64 incarnation;
    guint64 applied;
} MissedRequest;

/* The folder of an external table that this zone has dropped. */
typedef struct {
    Key *table;
    char *folder;
    guint64 since_ms;
} DroppedFolder;

struct InventoryRequests {
    GTree *answers;    /* An open claim of this zone's, to a tree from zone to its answer's body. */
    GTree *silent;     /* Zone to MissedRequest. */
    GQueue dropped;    /* The oldest first. */
    guint64 last_name; /* The number of the last change that may have given a table its name. */
    GTree *alike;      /* The tables that every zone has since said it holds as this one does. */
};

static void dropped_folder_free(DroppedFolder *dropped)
{
    key_unref(dropped->table);
    g_free(dropped->folder);
    g_free(dropped);
}

struct InventoryRequests *inventory_requests_new(void)
{
    struct InventoryRequests *inventories = g_new0(struct InventoryRequests, 1);
    inventories->answers = number_tree_new((GDestroyNotify)g_tree_unref);
    inventories->silent = g_tree_new_full(compare_strings, NULL, g_free, g_free);
    inventories->alike = key_tree_new(NULL);
    return inventories;
}

void inventory_requests_free(struct InventoryRequests *inventories)
{
    g_tree_unref(inventories->answers);
    g_tree_unref(inventories->silent);
    g_tree_unref(inventories->alike);
    g_queue_clear_full(&inventories->dropped, (GDestroyNotify)dropped_folder_free);
    g_free(inventories);
}

/* The other zones that may reach this one's files, as a set. It borrows from the rules. */
static GTree *list_sharing_zones(const Engine *engine, const Ruleset *rules)
{
    GTree *zones = g_tree_new_full(compare_strings, NULL, NULL, NULL);
    if (!ruleset_shares_storage(rules, engine->runtime.host.zone))
        return zones;
    FOR_EACH (const PathRule, rule, rules->path_rules) {
        FOR_EACH_NODE (root, rule->roots) {
            char *zone = g_tree_node_key(root);
            if (!engine_is_own_zone(engine, zone) && ruleset_shares_storage(rules, zone))
                g_tree_insert(zones, zone, zone);
        }
    }
    return zones;
}

/* A zone that has its own table of a new table's name reports it as diverged, once caught up. */
static gboolean may_have_a_name_clash(const Engine *engine, GTree *zones)
{
    FOR_EACH_NODE (node, zones) {
        const Member *member = g_tree_lookup(engine->replicated->members, g_tree_node_key(node));
        if (member != NULL && !member->evicted &&
            (member->diverged > 0 || member->applied < engine->inventories->last_name))
            return TRUE;
    }
    return FALSE;
}

/* An earlier release made copies that differ in what a drop deletes, and those have no mark. */
static gboolean may_be_kept_elsewhere(const Engine *engine, const Request *request)
{
    Key table = request_table(request);
    return request->method->operation == OPERATION_DROP_PARTITIONS &&
           g_tree_lookup(engine->inventories->alike, &table) == NULL;
}

void inventory_requests_on_published(Engine *engine, const WriteWork *work)
{
    GTree *alike = engine->inventories->alike;
    if (!work->is_held_alike)
        return;
    if (g_tree_nnodes(alike) >= MAX_ALIKE)
        g_tree_remove_all(alike);
    g_tree_insert(alike, key_new(request_table(work->submission->request)), alike);
}

Value *inventory_requests_question(const Engine *engine, const Request *request)
{
    g_autoptr(Value) question = inventory_question(request);
    if (question == NULL || !outbox_check_format(engine, FORMAT_2, "asking other zones", NULL))
        return NULL;
    g_autoptr(GTree) zones = list_sharing_zones(engine, engine->replicated->rules);
    gboolean asks_anyway = value_field_integer(question, ASKED_FOR_PARTITIONS) != 0 ||
                           may_be_kept_elsewhere(engine, request);
    gboolean is_needed =
        asks_anyway ? g_tree_nnodes(zones) > 0 : may_have_a_name_clash(engine, zones);
    return is_needed ? g_steal_pointer(&question) : NULL;
}

gboolean inventory_requests_is_unasked(const Engine *engine, const Claim *claim,
                                       const Request *request)
{
    g_autoptr(Value) question = value_field(claim->terms, CLAIM_QUESTION) == NULL
                                    ? inventory_requests_question(engine, request)
                                    : NULL;
    return question != NULL;
}

void inventory_requests_on_answer(Engine *engine, const char *zone, const Value *body)
{
    guint64 position = value_field_u64(body, ANSWER_ENTRY_POSITION);
    const Claim *claim = g_tree_lookup(engine->replicated->claims, &position);
    g_tree_remove(engine->inventories->silent, zone);
    if (claim == NULL || !engine_is_own_zone(engine, claim->zone) ||
        value_field(claim->terms, CLAIM_QUESTION) == NULL)
        return;
    GTree *answers = g_tree_lookup(engine->inventories->answers, &position);
    if (answers == NULL) {
        answers = g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)value_free);
        g_tree_insert(engine->inventories->answers, number_new(position), answers);
    }
    g_tree_insert(answers, g_strdup(zone), value_copy(body));
    engine_wake_by(engine, engine_now(engine));
}

/* Takes `folder`. */
static void remember_folder(Engine *engine, const Key *table, char *folder)
{
    GQueue *all = &engine->inventories->dropped;
    g_queue_push_tail(all, g_memdup2(&(DroppedFolder){key_ref(table), folder, engine_now(engine)},
                                     sizeof(DroppedFolder)));
    if (all->length > MAX_DROPPED)
        dropped_folder_free(g_queue_pop_head(all));
}

static const GList *recent_folders(Engine *engine)
{
    GQueue *all = &engine->inventories->dropped;
    while (all->length > 0 &&
           ((DroppedFolder *)all->head->data)->since_ms + DROPPED_KEPT_MS < engine_now(engine))
        dropped_folder_free(g_queue_pop_head(all));
    return all->head;
}

void inventory_requests_on_applied(Engine *engine, const ApplyWork *work)
{
    FOR_EACH (const FolderAction, action, work->folder_actions) {
        if (action->kind == FOLDER_LEAVE && action->folders->len > 0)
            remember_folder(engine, action->key, g_strdup(action->folders->pdata[0]));
    }
}

void inventory_requests_recall_folder_actions(Engine *engine, ApplyWork *work)
{
    g_ptr_array_set_size(work->earlier_folder_actions, 0);
    for (const GList *link = work->dropped_database != NULL ? recent_folders(engine) : NULL;
         link != NULL; link = link->next) {
        const DroppedFolder *dropped = link->data;
        if (g_str_equal(dropped->table->database, work->dropped_database))
            g_ptr_array_add(
                folder_actions_add(work->earlier_folder_actions, FOLDER_LEAVE, dropped->table)
                    ->folders,
                g_strdup(dropped->folder));
    }
}

static void note_dropped_folders(Engine *engine, const Claim *claim, GBytes *packed)
{
    const char *zone = engine->runtime.host.zone;
    g_autoptr(Change) change = change_unpack(packed, NULL);
    if (change == NULL)
        return;
    change_map_paths(change, &(Mapping){claim->rules, NULL, zone, zone});
    FOR_EACH (const Step, step, change) {
        const Key *key = step->before.key;
        g_autoptr(Value) table = step->after.key == NULL && key->kind == SKEP_OBJECT_TABLE
                                     ? image_open(step->before.image)
                                     : NULL;
        char *folder = table_is_external(table) ? inventory_folder_of(key, table) : NULL;
        if (folder != NULL)
            remember_folder(engine, key, folder);
    }
}

void inventory_requests_on_claim_ended(Engine *engine, const Claim *claim, GBytes *change)
{
    g_tree_remove(engine->inventories->answers, &claim->position);
    if (change == NULL)
        return;
    Operation operation =
        method_named(value_field_text(claim->terms, CLAIM_METHOD) ?: "")->operation;
    if (operation == OPERATION_CREATE_TABLE ||
        (operation == OPERATION_ALTER_TABLE && claim_removes_folders(claim))) {
        engine->inventories->last_name = engine->replicated->changes;
        g_tree_remove_all(engine->inventories->alike);
    }
    /* Not while the log is replayed, when the drop may be old. */
    if (operation == OPERATION_DROP_TABLE && engine->has_joined &&
        engine_is_own_zone(engine, claim->zone))
        note_dropped_folders(engine, claim, change);
}

static Value *list_dropped_folders(Engine *engine, const Request *request)
{
    if (request->method->operation != OPERATION_DROP_DATABASE)
        return NULL;
    const NamedObject *database = request->subjects->pdata[0];
    Value *tables = value_new_list(T_STRUCT);
    for (const GList *link = recent_folders(engine); link != NULL; link = link->next) {
        const DroppedFolder *dropped = link->data;
        if (strcmp(dropped->table->database, database->database) == 0)
            value_append(tables, fields("vs", key_encode(dropped->table), dropped->folder));
    }
    return tables;
}

/* Its latest heartbeat says that nothing holds it up, so its answer is on the way. */
static gboolean is_merely_busy(const Engine *engine, Liveness liveness)
{
    return liveness.kind == LIVENESS_ALIVE &&
           liveness.silent_ms < 2 * engine->runtime.options.heartbeat_ms &&
           g_strcmp0(member_text(liveness.report, "state"), "running") == 0 &&
           g_strcmp0(member_text(liveness.report, "metastore"), "reachable") == 0 &&
           member_u64(liveness.report, "waiting") == 0;
}

static guint64 timeout_ms(const Engine *engine, Liveness liveness)
{
    guint64 lease_ms = engine->runtime.options.claim_lease_ms;
    guint64 longest_ms =
        MIN(LEASES_FOR_A_BUSY_ZONE * lease_ms, engine->runtime.options.claim_wait_ms / 2);
    return is_merely_busy(engine, liveness) ? MAX(lease_ms, longest_ms) : lease_ms;
}

static gboolean is_awaited(Engine *engine, const char *zone, guint64 waited_ms)
{
    const Member *member = g_tree_lookup(engine->replicated->members, zone);
    const MissedRequest *missed = g_tree_lookup(engine->inventories->silent, zone);
    if (member == NULL || member->evicted ||
        (missed != NULL && missed->incarnation == member->incarnation &&
         missed->applied == member->applied))
        return FALSE;
    Liveness liveness = heartbeats_judge(engine, zone, member);
    if (liveness.kind == LIVENESS_SILENT)
        return FALSE;
    gboolean is_overdue = waited_ms >= timeout_ms(engine, liveness);
    if (is_overdue)
        g_tree_insert(engine->inventories->silent, g_strdup(zone),
                      g_memdup2(&(MissedRequest){member->incarnation, member->applied},
                                sizeof(MissedRequest)));
    return !is_overdue;
}

/* For a zone that has not answered. */
static void add_diverged(const Engine *engine, const char *zone, Value *peer)
{
    const Member *member = g_tree_lookup(engine->replicated->members, zone);
    if (member == NULL || member->evicted || member->diverged == 0)
        return;
    g_autoptr(json_t) names =
        member->diverged_tables != NULL ? json_loads(member->diverged_tables, 0, NULL) : NULL;
    Value *keys = value_new_list(T_STRUCT);
    FOR_EACH_ITEM (name, names) {
        Key key = {SKEP_OBJECT_TABLE, member_text(name, "dbName"),
                   .table = member_text(name, "tableName")};
        if (key.database != NULL && key.table != NULL)
            value_append(keys, key_encode(&key));
    }
    value_set(peer, PEER_DIVERGED, keys);
    value_set_bool(peer, PEER_UNLISTED, names == NULL);
}

static const Value *find_answer(const Engine *engine, guint64 claim, const char *zone)
{
    GTree *answers = g_tree_lookup(engine->inventories->answers, &claim);
    return answers != NULL ? g_tree_lookup(answers, zone) : NULL;
}

/* The time counts from the write's first claim, since it gives way to others and claims again. */
static gboolean awaits_answers(Engine *engine, const WriteWork *work, GTree *zones)
{
    guint64 *since_ms = &work->submission->asked_ms;
    if (*since_ms == 0)
        *since_ms = engine_now(engine);
    gboolean awaits = FALSE;
    FOR_EACH_NODE (node, zones) {
        if (find_answer(engine, work->base.claim, g_tree_node_key(node)) == NULL)
            awaits |= is_awaited(engine, g_tree_node_key(node), engine_now(engine) - *since_ms);
    }
    return awaits;
}

gboolean inventory_requests_conclude(Engine *engine, WriteWork *work)
{
    const Claim *claim = g_tree_lookup(engine->replicated->claims, &work->base.claim);
    const Request *request = work->submission->request;
    gboolean has_asked = claim != NULL && value_field(claim->terms, CLAIM_QUESTION) != NULL;
    /* In format 1 no zone is asked, and each may then have tables in a database's folder. */
    g_autoptr(Value) unasked =
        request->method->operation == OPERATION_DROP_DATABASE ? inventory_question(request) : NULL;
    if (work->inventories != NULL || (!has_asked && unasked == NULL))
        return TRUE;
    g_autoptr(GTree) zones = list_sharing_zones(engine, work->base.rules);
    if (has_asked && awaits_answers(engine, work, zones))
        return FALSE;
    Value *peers = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, zones) {
        const char *zone = g_tree_node_key(node);
        const Value *packed =
            value_field(find_answer(engine, work->base.claim, zone), ANSWER_ENTRY_PACKED);
        Value *one = fields("sv", zone, value_copy(packed));
        if (has_asked && packed == NULL)
            add_diverged(engine, zone, one);
        value_append(peers, one);
    }
    work->inventories = fields("vv", peers, list_dropped_folders(engine, request));
    return TRUE;
}
