#include "engine/displacements.h"

#include <string.h>

#include "engine/jobs.h"
#include "hive/table.h"
#include "match/path.h"

enum { FOLDERS_PER_GENERATION = 50000 };

struct Displacements {
    /* A folder, in the neutral form, to the position of the last change that displaced it. */
    GTree *newer, *older;
    guint64 older_through;  /* The position at which `newer` began. */
    guint64 complete_after; /* Up to this position, some may be missing. */
};

static GTree *folders_new(void)
{
    return g_tree_new_full(compare_strings, NULL, g_free, g_free);
}

struct Displacements *displacements_new(void)
{
    struct Displacements *self = g_new(struct Displacements, 1);
    *self = (struct Displacements){.newer = folders_new(), .older = folders_new()};
    return self;
}

void displacements_free(struct Displacements *displacements)
{
    g_tree_unref(displacements->newer);
    g_tree_unref(displacements->older);
    g_free(displacements);
}

/* ---- Remembering ---- */

static void remember(struct Displacements *self, const char *folder, guint64 position)
{
    if (folder == NULL)
        return;
    if (g_tree_nnodes(self->newer) >= FOLDERS_PER_GENERATION) {
        g_tree_unref(self->older);
        self->older = self->newer;
        self->newer = folders_new();
        self->complete_after = MAX(self->complete_after, self->older_through);
        self->older_through = position;
    }
    g_tree_insert(self->newer, g_strdup(folder), number_new(position));
}

static char *folder_of(const Side *side)
{
    g_autoptr(Value) object = side->key != NULL ? image_open(side->image) : NULL;
    return object != NULL ? path_normalize(object_location(side->key->kind, object)) : NULL;
}

/* A renamed table's partitions have its new name on both sides, and their folders go with its. */
static void remember_step(struct Displacements *self, const Step *step, guint64 position)
{
    if (step->after.key != NULL && !step_renames(step))
        return;
    g_autofree char *before = folder_of(&step->before);
    g_autofree char *after = folder_of(&step->after);
    if (g_strcmp0(before, after) != 0) {
        remember(self, before, position);
        remember(self, after, position);
    }
}

void displacements_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state,
                                  GBytes *change)
{
    if (!claim_displaces(claim) || !ruleset_copies_files(engine->ledger->rules))
        return;
    guint64 position = engine->ledger->last.position;
    if (state == CLAIM_EXPIRED)
        engine->displacements->complete_after = position;
    g_autoptr(Change) steps = change != NULL ? change_unpack(change, NULL) : NULL;
    for (guint i = 0; steps != NULL && i < steps->len; i++)
        remember_step(engine->displacements, steps->pdata[i], position);
}

void displacements_on_jump(Engine *engine)
{
    engine->displacements->complete_after = engine->ledger->last.position;
}

/* ---- Commands ---- */

static gboolean is_after(const guint64 *position, guint64 since)
{
    return position != NULL && *position > since;
}

/* Adds "" for the folder or one above it, and the path of each that is within it. */
static void find_parts(GTree *displaced, const char *folder, guint64 since, json_t *parts)
{
    g_autofree char *above = g_strdup(folder);
    for (char *end = above + strlen(above); end != NULL; end = strrchr(above, '/')) {
        *end = '\0';
        if (is_after(g_tree_lookup(displaced, above), since))
            json_array_append_new(parts, json_string(""));
    }
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    for (GTreeNode *node = g_tree_lower_bound(displaced, prefix);
         node != NULL && g_str_has_prefix(g_tree_node_key(node), prefix);
         node = g_tree_node_next(node)) {
        if (is_after(g_tree_node_value(node), since))
            json_array_append_new(parts, json_text(path_below(folder, g_tree_node_key(node))));
    }
}

gboolean run_find_displaced(Engine *engine, Command *command, GError **error)
{
    static const Argument KNOWN[] = {
        {"path", ARGUMENT_TEXT, TRUE, 0}, {"since", ARGUMENT_POSITION, TRUE, 0}, {0}};
    if (!command_clean_arguments(command, KNOWN, error))
        return FALSE;
    g_autofree char *neutral = ruleset_map_path(engine->ledger->rules, engine->site.host.zone, NULL,
                                                member_text(command->arguments, "path"));
    g_autofree char *folder = path_normalize(neutral);
    if (folder == NULL)
        return error_set(error, SKEP_NOT_FOUND, "path: no path rule covers it");
    const struct Displacements *self = engine->displacements;
    guint64 since = (guint64)member_integer(command->arguments, "since");
    json_t *parts = json_array();
    find_parts(self->older, folder, since, parts);
    find_parts(self->newer, folder, since, parts);
    command_answer(
        engine, command, SKEP_OK,
        json_pack("{s:o, s:b}", "displaced", parts, "complete", since >= self->complete_after));
    return TRUE;
}

static gboolean read_table(Command *command, Key *table, GError **error)
{
    static const Argument KNOWN[] = {
        {"dbName", ARGUMENT_NAME, TRUE, 0}, {"tableName", ARGUMENT_NAME, TRUE, 0}, {0}};
    if (!command_clean_arguments(command, KNOWN, error))
        return FALSE;
    *table = (Key){SKEP_OBJECT_TABLE, member_text(command->arguments, "dbName"),
                   .table = member_text(command->arguments, "tableName")};
    return TRUE;
}

/* Its metastore may have displaced folders that no change has named yet. */
static gboolean may_be_displacing(const Engine *engine, const Claim *claim, const Hold *hold)
{
    return claim_displaces(claim) && claim->granted && claim->position <= hold->position &&
           scope_conflicts(hold->scope, claim->scope) &&
           jobs_state_of(engine, claim->position) != OWN_JOB_QUEUED;
}

gboolean run_hold_files(Engine *engine, Command *command, GError **error)
{
    Key table;
    if (!read_table(command, &table, error))
        return FALSE;
    const Hold *hold = holds_add(jobs_holds(engine), &table, engine->ledger->last.position);
    gboolean is_settled = TRUE;
    FOR_EACH_NODE (node, engine->ledger->claims)
        is_settled &= !may_be_displacing(engine, g_tree_node_value(node), hold);
    command_answer(engine, command, SKEP_OK, json_pack("{s:b}", "settled", is_settled));
    return TRUE;
}

gboolean run_release_files(Engine *engine, Command *command, GError **error)
{
    Key table;
    if (!read_table(command, &table, error))
        return FALSE;
    holds_remove(jobs_holds(engine), &table);
    engine_wake_by(engine, engine_now(engine));
    command_answer(engine, command, SKEP_OK, json_object());
    return TRUE;
}
