/* Finds the folders that each change drops or moves, and answers "files.displaced". */
#include "zone/displaced_folders.h"

#include "change/change.h"
#include "classify/method.h"
#include "hive/table.h"
#include "match/path.h"

enum { FOLDERS_KEPT = 50000 };

RecentFolders *displaced_folders_new(void)
{
    return recent_folders_new(FOLDERS_KEPT);
}

/* Its path rule's identity, and its path below that rule's root; or NULL. */
static char *folder_of(const Engine *engine, const Claim *claim, const Side *side)
{
    const char *zone = engine->runtime.host.zone;
    g_autoptr(Value) object = side->key != NULL ? image_open(side->image) : NULL;
    const char *published = object != NULL ? object_location(side->key->kind, object) : NULL;
    if (published == NULL)
        return NULL;
    g_autofree char *mapped = ruleset_map_path(claim->rules, NULL, zone, published);
    g_autofree char *location = path_normalize(mapped != NULL ? mapped : published);
    const PathRule *rule = location != NULL ? ruleset_covering(claim->rules, zone, location) : NULL;
    const char *path = rule != NULL ? path_below(g_tree_lookup(rule->roots, zone), location) : NULL;
    return path != NULL ? g_strconcat(rule->identity, path, NULL) : NULL;
}

static gboolean is_for_a_drop(const Claim *claim)
{
    const char *method = value_field_text(claim->terms, CLAIM_METHOD);
    Operation operation = method_named(method ?: "")->operation;
    return operation == OPERATION_DROP_TABLE || operation == OPERATION_DROP_PARTITIONS ||
           operation == OPERATION_DROP_INDEX || operation == OPERATION_DROP_DATABASE;
}

/* A move out of the rules' sight is published as a drop that keeps its files. */
static gboolean may_take_files(const Claim *claim, const Step *step)
{
    if (step->after.key != NULL)
        return step->files == FILES_MOVED;
    return step->files != FILES_KEPT || step->before.key->kind == SKEP_OBJECT_DATABASE ||
           !is_for_a_drop(claim);
}

static void remember(Engine *engine, const Claim *claim, const Side *side)
{
    g_autofree char *folder = folder_of(engine, claim, side);
    if (folder != NULL)
        recent_folders_add(engine->displaced, folder, engine->replicated->last.position);
}

void displaced_folders_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state,
                                      GBytes *change)
{
    if (!replicated_claim_endangers_files(engine->replicated, claim) ||
        (state == CLAIM_CHANGED && change == NULL))
        return;
    /* No change tells what an expired write did, or what a repair will do in each zone. */
    g_autoptr(Change) steps = change != NULL && claim_removes_folders(claim) &&
                                      ruleset_copies_files(engine->replicated->rules)
                                  ? change_unpack(change, NULL)
                                  : NULL;
    if (steps == NULL) {
        recent_folders_miss(engine->displaced, engine->replicated->last.position);
        return;
    }
    FOR_EACH (const Step, step, steps) {
        if (!may_take_files(claim, step))
            continue;
        remember(engine, claim, &step->before);
        remember(engine, claim, &step->after);
    }
}

void displaced_folders_on_snapshot(Engine *engine)
{
    recent_folders_miss(engine->displaced, engine->replicated->last.position);
}

json_t *run_find_displaced(Engine *engine, const json_t *arguments, GError **error)
{
    const char *path = member_text(arguments, "path");
    if (path != NULL && (path[0] != '/' || g_str_has_suffix(path, "/"))) {
        error_set(error, SKEP_INVALID, "path: expected one such as /sales.db/orders");
        return NULL;
    }
    g_autofree char *folder = g_strconcat(member_text(arguments, "ruleIdentity"), path, NULL);
    guint64 since = member_u64(arguments, "since");
    return json_pack("{s:o, s:b}", "displaced",
                     recent_folders_find(engine->displaced, folder, since), "complete",
                     recent_folders_are_complete(engine->displaced, since));
}
