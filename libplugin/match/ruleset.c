/* Matches names against the Hive rules, and maps paths by the path rules. */
#include "match/ruleset.h"

#include <string.h>

#include "match/nested_paths.h"
#include "match/path.h"
#include "match/pattern.h"
#include "match/zones.h"

/* A path that had no scheme must get none back. */
#define NEUTRAL_QUALIFIED "skep://"
#define NEUTRAL_BARE "skep-bare://"
#define HDFS "hdfs:"

static void hive_rule_free(HiveRule *rule)
{
    g_free(rule->identity);
    g_strfreev(rule->databases);
    g_strfreev(rule->tables);
    g_free(rule->writers);
    g_free(rule->zones);
    g_free(rule);
}

static void path_rule_free(PathRule *rule)
{
    g_free(rule->identity);
    g_tree_unref(rule->roots);
    g_tree_unref(rule->spellings);
    g_free(rule->zones);
    g_free(rule);
}

Ruleset *ruleset_new(void)
{
    Ruleset *rules = g_atomic_rc_box_new0(Ruleset);
    rules->hive_rules = g_ptr_array_new_with_free_func((GDestroyNotify)hive_rule_free);
    rules->path_rules = g_ptr_array_new_with_free_func((GDestroyNotify)path_rule_free);
    return rules;
}

Ruleset *ruleset_ref(const Ruleset *rules)
{
    return g_atomic_rc_box_acquire((Ruleset *)rules);
}

static void ruleset_clear(Ruleset *rules)
{
    json_decref(rules->document);
    g_ptr_array_unref(rules->hive_rules);
    g_ptr_array_unref(rules->path_rules);
}

void ruleset_unref(Ruleset *rules)
{
    if (rules != NULL)
        g_atomic_rc_box_release_full(rules, (GDestroyNotify)ruleset_clear);
}

gboolean hive_rule_matches(const HiveRule *rule, const char *database, const char *table)
{
    return pattern_matches(rule->databases, database) &&
           (table == NULL || pattern_matches(rule->tables, table));
}

gboolean ruleset_matches_name(const Ruleset *rules, const char *zone, const char *database,
                              const char *table)
{
    FOR_EACH (const HiveRule, rule, rules->hive_rules) {
        if (hive_rule_matches(rule, database, table) && zones_include(rule->zones, zone))
            return TRUE;
    }
    return FALSE;
}

char *ruleset_zones_by_name(const Ruleset *rules, const char *database, const char *table)
{
    char *zones = g_strdup(ZONES_NONE);
    FOR_EACH (const HiveRule, rule, rules->hive_rules) {
        if (hive_rule_matches(rule, database, table))
            zones_add(&zones, rule->zones);
    }
    return zones;
}

/* A rule that spells a name out is an exception to those that match it by a wildcard. */
static int precedence(const HiveRule *rule, const char *database, const char *table)
{
    return 2 * g_strv_contains((const char *const *)rule->databases, database) +
           (table != NULL && g_strv_contains((const char *const *)rule->tables, table));
}

/* A rule for some of a database's tables has a say in the database only if no rule has them all. */
static char *writers_of_some_tables(const Ruleset *rules, const char *database)
{
    g_autofree char *writers = NULL;
    FOR_EACH (const HiveRule, rule, rules->hive_rules) {
        if (!hive_rule_matches(rule, database, NULL))
            continue;
        if (pattern_matches_all(rule->tables))
            return NULL;
        writers = writers ?: g_strdup(ZONES_NONE);
        zones_add(&writers, rule->writers);
    }
    return g_steal_pointer(&writers);
}

char *ruleset_writers(const Ruleset *rules, const char *database, const char *table)
{
    char *writers = table == NULL ? writers_of_some_tables(rules, database) : NULL;
    if (writers != NULL)
        return writers;
    writers = g_strdup(ZONES_ALL);
    int highest = 0;
    FOR_EACH (const HiveRule, rule, rules->hive_rules) {
        if (strcmp(rule->writers, ZONES_ALL) == 0 || !hive_rule_matches(rule, database, table) ||
            (table == NULL && !pattern_matches_all(rule->tables)))
            continue;
        int rank = precedence(rule, database, table);
        if (rank < highest)
            continue;
        g_autofree char *so_far = writers;
        writers = zones_intersection(rank > highest ? ZONES_ALL : so_far, rule->writers);
        highest = rank;
    }
    return writers;
}

gboolean ruleset_may_write(const Ruleset *rules, const char *zone, const char *database,
                           const char *table)
{
    g_autofree char *writers = ruleset_writers(rules, database, table);
    return zones_include(writers, zone) || !ruleset_matches_name(rules, zone, database, table);
}

gboolean ruleset_check_writer(const Ruleset *rules, const char *zone, const char *database,
                              const char *table, GError **error)
{
    if (ruleset_may_write(rules, zone, database, table))
        return TRUE;
    g_autofree char *name = g_strjoin(".", database, table, NULL);
    g_autofree char *writers = ruleset_writers(rules, database, table);
    if (strcmp(writers, ZONES_NONE) == 0)
        return error_set(error, SKEP_INVALID,
                         "%s is read-only in every zone, as the Hive rules that match it have no "
                         "writer in common; skepctl explain names them",
                         name);
    g_auto(GStrv) names = g_strsplit(writers, ",", -1);
    g_autofree char *choice = g_strjoinv(" or ", names);
    return error_set(error, SKEP_INVALID,
                     "%s is read-only in zone %s, by a one-way rule; write it in zone %s", name,
                     zone, choice);
}

gboolean ruleset_names_zone(const Ruleset *rules, const char *zone)
{
    FOR_EACH (const PathRule, rule, rules->path_rules) {
        if (zones_include(rule->zones, zone))
            return TRUE;
    }
    FOR_EACH (const HiveRule, rule, rules->hive_rules) {
        if (strcmp(rule->zones, ZONES_ALL) != 0 && zones_include(rule->zones, zone))
            return TRUE;
    }
    return FALSE;
}

const PathRule *ruleset_path_rule(const Ruleset *rules, const char *identity)
{
    FOR_EACH (const PathRule, rule, rules->path_rules) {
        if (g_strcmp0(rule->identity, identity) == 0)
            return rule;
    }
    return NULL;
}

/* A path as a rule and what follows its root. */
typedef struct {
    const PathRule *rule;
    char *rest;
    gboolean bare;
    char *other_root; /* As the path spells it, if the rule spells it in another way. */
} RootedPath;

static void rooted_clear(const RootedPath *rooted)
{
    g_free(rooted->rest);
    g_free(rooted->other_root);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RootedPath, rooted_clear)

typedef const char *(*RestFinder)(const PathRule *rule, const char *zone, const char *path);

static const char *rest_as_spelt(const PathRule *rule, const char *zone, const char *path)
{
    const char *root = g_tree_lookup(rule->roots, zone);
    return root == NULL ? NULL
                        : path_below_as_spelt(
                              path_has_scheme(path) ? root : path_without_scheme(root), path);
}

/* hdfs:///a, like /a, leaves it to the cluster which file system is meant. */
static const char *below_spelling(const char *root, const char *path)
{
    gboolean names_no_host = g_str_has_prefix(path, HDFS) && path[strlen(HDFS "/")] != '/';
    if (!path_has_scheme(path) || (names_no_host && g_str_has_prefix(root, HDFS)))
        return path_below(path_without_scheme(root), path_without_scheme(path));
    return path_below(root, path);
}

static const char *rest_in_any_spelling(const PathRule *rule, const char *zone, const char *path)
{
    const char *rest = NULL;
    for (char **root = g_tree_lookup(rule->spellings, zone); root && *root && rest == NULL; root++)
        rest = below_spelling(*root, path);
    return rest;
}

static RootedPath find_rooted(const Ruleset *rules, const char *zone, const char *text,
                              RestFinder find)
{
    g_autofree char *path = path_normalize(text);
    FOR_EACH (const PathRule, rule, rules->path_rules) {
        const char *rest = path != NULL ? find(rule, zone, path) : NULL;
        if (rest != NULL)
            return (RootedPath){
                rule, g_strconcat(rest, g_str_has_suffix(text, "/") ? "/" : "", NULL),
                !path_has_scheme(path),
                find != rest_as_spelt ? g_strndup(path, strlen(path) - strlen(rest)) : NULL};
    }
    return (RootedPath){0};
}

/* Format 1 took a rule for each spelling of one root. A path stays with the rule that spells it. */
static RootedPath rooted_in_zone(const Ruleset *rules, const char *zone, const char *text)
{
    RootedPath rooted = find_rooted(rules, zone, text, rest_as_spelt);
    return rooted.rule != NULL || rules->format < FORMAT_2
               ? rooted
               : find_rooted(rules, zone, text, rest_in_any_spelling);
}

/* The same, or else for the path that `text` wraps. */
static RootedPath rooted_or_wrapped(const Ruleset *rules, const char *zone, const char *text)
{
    RootedPath rooted = rooted_in_zone(rules, zone, text);
    g_autofree char *wrapped =
        rooted.rule == NULL && rules->format >= FORMAT_2 ? nested_path_unwrap(text) : NULL;
    return wrapped != NULL ? rooted_in_zone(rules, zone, wrapped) : rooted;
}

static char *move_to_root(const RootedPath *rooted, const char *root)
{
    return path_join(rooted->bare ? path_without_scheme(root) : root, rooted->rest);
}

static RootedPath rooted_from_neutral(const Ruleset *rules, const char *text)
{
    gboolean bare = g_str_has_prefix(text, NEUTRAL_BARE);
    if (!bare && !g_str_has_prefix(text, NEUTRAL_QUALIFIED))
        return (RootedPath){0};
    const char *identity = text + strlen(bare ? NEUTRAL_BARE : NEUTRAL_QUALIFIED);
    const char *rest = identity + strcspn(identity, "/");
    /* Skep writes none with "..", and a user's must not lead out of the root. */
    if (strstr(rest, "/../") != NULL || g_str_has_suffix(rest, "/..") || path_climbs_out(rest))
        return (RootedPath){0};
    g_autofree char *wanted = g_strndup(identity, (gsize)(rest - identity));
    const PathRule *rule = ruleset_path_rule(rules, wanted);
    return rule != NULL ? (RootedPath){rule, g_strdup(rest), bare, NULL} : (RootedPath){0};
}

const PathRule *ruleset_covering(const Ruleset *rules, const char *zone, const char *path)
{
    g_auto(RootedPath) rooted = rooted_or_wrapped(rules, zone, path);
    return rooted.rule;
}

static gboolean roots_are_equal(const PathRule *rule)
{
    const char *first = g_tree_node_value(g_tree_node_first(rule->roots));
    FOR_EACH_NODE (node, rule->roots) {
        if (strcmp(first, g_tree_node_value(node)) != 0)
            return FALSE;
    }
    return TRUE;
}

static const char *rest_in_format(const Ruleset *rules, const PathRule *rule, const char *zone,
                                  const char *path)
{
    return (rules->format < FORMAT_2 ? rest_as_spelt : rest_in_any_spelling)(rule, zone, path);
}

/* Whether the name is that of one file in all of the rule's zones. */
static gboolean is_common(const Ruleset *rules, const PathRule *rule, const char *zone,
                          const char *path)
{
    /* Without an authority, it means another thing in each zone, unless the roots are equal. */
    if (strstr(path, "://") == NULL && !g_str_has_prefix(path, "file:") && !roots_are_equal(rule))
        return FALSE;
    const char *rest = rest_in_format(rules, rule, zone, path);
    FOR_EACH_NODE (node, rule->roots) {
        if (rest == NULL ||
            g_strcmp0(rest_in_format(rules, rule, g_tree_node_key(node), path), rest) != 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean is_under_any_root(const Ruleset *rules, const PathRule *rule, const char *path)
{
    FOR_EACH_NODE (node, rule->roots) {
        if (path_below_as_spelt(g_tree_node_value(node), path) != NULL ||
            (strstr(path, "://") != NULL &&
             rest_in_format(rules, rule, g_tree_node_key(node), path) != NULL))
            return TRUE;
    }
    return FALSE;
}

const PathRule *ruleset_sharing(const Ruleset *rules, const char *zone, const char *path)
{
    const PathRule *own = ruleset_covering(rules, zone, path);
    g_autofree char *normal = path_normalize(path);
    if (normal == NULL)
        return NULL;
    if (own != NULL && own->storage != STORAGE_REACHABLE)
        return own->storage != STORAGE_SEPARATE && is_common(rules, own, zone, normal) ? own : NULL;
    FOR_EACH (const PathRule, rule, rules->path_rules) {
        if (rule->storage == STORAGE_REACHABLE && zones_include(rule->zones, zone) &&
            is_under_any_root(rules, rule, normal))
            return rule;
    }
    return NULL;
}

gboolean ruleset_copies_files(const Ruleset *rules)
{
    FOR_EACH (const PathRule, rule, rules->path_rules) {
        if (rule->copies_files)
            return TRUE;
    }
    return FALSE;
}

gboolean ruleset_mirrors_zone(const Ruleset *rules, const char *zone)
{
    FOR_EACH (const PathRule, rule, rules->path_rules) {
        if (rule->copies_files && zones_include(rule->zones, zone))
            return rules->format >= FORMAT_2;
    }
    return FALSE;
}

static GStrv spellings_of(const RootedPath *rooted, const char *zone)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (char **root = g_tree_lookup(rooted->rule->spellings, zone); *root != NULL; root++) {
        g_autofree char *path = move_to_root(rooted, *root);
        g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}

GStrv ruleset_spellings_of(const Ruleset *rules, const char *zone, const char *path)
{
    g_auto(RootedPath) rooted = rooted_in_zone(rules, zone, path);
    return rooted.rule != NULL ? spellings_of(&rooted, zone) : NULL;
}

static gboolean declares_sharing(const PathRule *rule)
{
    return rule->storage == STORAGE_SHARED || rule->storage == STORAGE_REACHABLE;
}

/* Whether `rule` lets another zone reach `path`, which is under `zone`'s root in `own`. */
static gboolean lets_others_reach(const PathRule *rule, const PathRule *own, const char *zone,
                                  const char *path)
{
    FOR_EACH_NODE (node, rule->spellings) {
        gboolean counts = strcmp(g_tree_node_key(node), zone) == 0
                              ? declares_sharing(rule)
                              : own->storage != STORAGE_SEPARATE;
        if (counts && path_overlapped(g_tree_node_value(node), path) != NULL)
            return TRUE;
    }
    return FALSE;
}

/* Each zone decides this alone, so in every format it looks at every spelling. */
gboolean ruleset_is_private(const Ruleset *rules, const char *zone, const char *location)
{
    g_auto(RootedPath) rooted = rooted_or_wrapped(rules, zone, location);
    if (rooted.rule == NULL || declares_sharing(rooted.rule) || rooted.bare)
        return FALSE;
    g_auto(GStrv) paths = spellings_of(&rooted, zone);
    for (char **path = paths; *path != NULL; path++) {
        FOR_EACH (const PathRule, rule, rules->path_rules) {
            if (lets_others_reach(rule, rooted.rule, zone, *path))
                return FALSE;
        }
    }
    return TRUE;
}

gboolean ruleset_shares_storage(const Ruleset *rules, const char *zone)
{
    FOR_EACH (const PathRule, rule, rules->path_rules) {
        const char *root = g_tree_lookup(rule->roots, zone);
        if (root != NULL && rule->storage != STORAGE_SEPARATE &&
            !ruleset_is_private(rules, zone, root))
            return TRUE;
    }
    return FALSE;
}

typedef struct {
    const Ruleset *rules;
    const char *from_zone;
    const char *to_zone;
    const RootedPath *model;
} MappingPlan;

static char *map_in_format(const char *path, PathMapper map, const MappingPlan *plan)
{
    return plan->rules->format < FORMAT_2 ? map(path, plan)
                                          : nested_path_map_wrapped(path, map, plan);
}

/* Such a path is best left as it was typed. Capitals are a spelling like any other. */
static gboolean has_usual_root(const RootedPath *rooted, const char *path)
{
    return rooted->other_root == NULL &&
           path + strcspn(path, G_CSET_A_2_Z) >= path_without_scheme(path);
}

static char *map_between_roots(const char *path, gconstpointer data)
{
    const MappingPlan *plan = data;
    const char *zone = plan->to_zone;
    g_auto(RootedPath) rooted = plan->from_zone == NULL
                                    ? rooted_from_neutral(plan->rules, path)
                                    : rooted_in_zone(plan->rules, plan->from_zone, path);
    if (rooted.rule == NULL)
        return NULL;
    if (zone == NULL && !roots_are_equal(rooted.rule))
        return g_strconcat(rooted.bare ? NEUTRAL_BARE : NEUTRAL_QUALIFIED, rooted.rule->identity,
                           rooted.rest, NULL);
    if (zone == NULL && (plan->rules->format < FORMAT_2 || has_usual_root(&rooted, path)))
        return g_strdup(path);
    const char *root = g_tree_lookup(rooted.rule->roots, zone ?: plan->from_zone);
    return root != NULL ? move_to_root(&rooted, root) : NULL;
}

char *ruleset_map_path(const Ruleset *rules, const char *from_zone, const char *to_zone,
                       const char *path)
{
    return map_in_format(path, map_between_roots, &(MappingPlan){rules, from_zone, to_zone, NULL});
}

char *ruleset_adopt_path(const Ruleset *rules, const char *zone, const char *path)
{
    char *adopted = ruleset_map_path(rules, zone, zone, path);
    FOR_EACH (const PathRule, rule, rules->path_rules) {
        FOR_EACH_NODE (node, rule->roots)
            adopted = adopted ?: ruleset_map_path(rules, g_tree_node_key(node), zone, path);
    }
    return adopted;
}

static char *map_to_model(const char *path, gconstpointer data)
{
    const MappingPlan *plan = data;
    const RootedPath *model = plan->model;
    g_auto(RootedPath) rooted = rooted_in_zone(plan->rules, plan->from_zone, path);
    if (rooted.rule == NULL || rooted.rule != model->rule || rooted.bare != model->bare ||
        g_strcmp0(rooted.other_root, model->other_root) == 0)
        return NULL;
    return move_to_root(&rooted,
                        model->other_root ?: g_tree_lookup(rooted.rule->roots, plan->from_zone));
}

char *ruleset_spell_like(const Ruleset *rules, const char *zone, const char *path,
                         const char *model)
{
    g_auto(RootedPath) rooted = rooted_or_wrapped(rules, zone, model);
    return map_in_format(path, map_to_model, &(MappingPlan){rules, zone, zone, &rooted})
               ?: g_strdup(path);
}
