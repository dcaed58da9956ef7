#include "engine/displacements.h"

#include <string.h>

#include "change/change.h"
#include "hive/table.h"
#include "match/path.h"

enum { FOLDERS_PER_GENERATION = 50000 };

struct Displacements {
    /* A path rule's identity and a path below its root, to the position that last displaced it. */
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

static char *folder_of(const Engine *engine, const Claim *claim, const Side *side)
{
    const char *zone = engine->site.host.zone;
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

/* A move out of the rules' sight is published as a drop that keeps its files. */
static gboolean may_take_files(const Claim *claim, const Step *step)
{
    if (step->after.key != NULL)
        return step->files == FILES_MOVED;
    const char *method = value_field_text(claim->terms, CLAIM_METHOD);
    return step->files != FILES_KEPT || step->before.key->kind == SKEP_OBJECT_DATABASE ||
           (method != NULL && !g_str_has_prefix(method, "drop_"));
}

static void remember_change(Engine *engine, const Claim *claim, const Change *change)
{
    FOR_EACH (const Step, step, change) {
        if (!may_take_files(claim, step))
            continue;
        g_autofree char *before = folder_of(engine, claim, &step->before);
        g_autofree char *after = folder_of(engine, claim, &step->after);
        remember(engine->displacements, before, engine->ledger->last.position);
        remember(engine->displacements, after, engine->ledger->last.position);
    }
}

void displacements_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state,
                                  GBytes *change)
{
    if (!ledger_claim_endangers_files(engine->ledger, claim) ||
        (state == CLAIM_CHANGED && change == NULL))
        return;
    /* No change tells what an expired write did, or what a repair will do in each zone. */
    g_autoptr(Change) steps =
        change != NULL && claim_displaces(claim) && ruleset_copies_files(engine->ledger->rules)
            ? change_unpack(change, NULL)
            : NULL;
    if (steps != NULL)
        remember_change(engine, claim, steps);
    else
        engine->displacements->complete_after = engine->ledger->last.position;
}

void displacements_on_jump(Engine *engine)
{
    engine->displacements->complete_after = engine->ledger->last.position;
}

/* ---- Answering ---- */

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
            json_array_append_new(parts,
                                  json_text((const char *)g_tree_node_key(node) + strlen(folder)));
    }
}

gboolean run_find_displaced(Engine *engine, Command *command, GError **error)
{
    static const Argument KNOWN[] = {{"ruleIdentity", ARGUMENT_TEXT, TRUE, 0},
                                     {"path", ARGUMENT_TEXT, FALSE, 0},
                                     {"since", ARGUMENT_POSITION, TRUE, 0},
                                     {0}};
    if (!command_clean_arguments(command, KNOWN, error))
        return FALSE;
    const char *path = member_text(command->arguments, "path");
    if (path != NULL && (path[0] != '/' || g_str_has_suffix(path, "/")))
        return error_set(error, SKEP_INVALID, "path: expected one such as /sales.db/orders");
    g_autofree char *folder =
        g_strconcat(member_text(command->arguments, "ruleIdentity"), path, NULL);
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
