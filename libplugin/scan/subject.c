#include "scan/subject.h"

#include <string.h>

#include "base/arguments.h"
#include "match/pattern.h"
#include "match/zones.h"

static void subject_clear(Subject *subject)
{
    ruleset_unref(subject->rules);
    g_free(subject->database);
    g_free(subject->table);
    g_free(subject->partition);
    g_free(subject->index);
}

Subject *subject_ref(const Subject *subject)
{
    return g_atomic_rc_box_acquire((Subject *)subject);
}

void subject_unref(Subject *subject)
{
    if (subject != NULL)
        g_atomic_rc_box_release_full(subject, (GDestroyNotify)subject_clear);
}

static gboolean find_rule(Subject *subject, const char *identity, GError **error)
{
    FOR_EACH (const HiveRule, rule, subject->rules->hive_rules) {
        if (g_strcmp0(rule->identity, identity) == 0)
            subject->rule = rule;
    }
    return identity == NULL || subject->rule != NULL ||
           error_set(error, SKEP_NOT_FOUND, "ruleIdentity: there is no Hive rule %s", identity);
}

static gboolean check_names(const Subject *subject, GError **error)
{
    if (subject->table != NULL && subject->database == NULL)
        return error_set(error, SKEP_INVALID, "tableName: it needs a dbName");
    if ((subject->partition != NULL || subject->index != NULL) && subject->table == NULL)
        return error_set(error, SKEP_INVALID, "%s: it needs a tableName",
                         subject->index != NULL ? "indexName" : "partName");
    return TRUE;
}

Subject *subject_new(const json_t *request, const Ruleset *rules, GError **error)
{
    g_autoptr(Subject) subject = g_atomic_rc_box_new(Subject);
    /* A repair that left statistics or keys behind would end in a zone that is not equal. */
    *subject = (Subject){.rules = ruleset_ref(rules),
                         .database = g_strdup(member_text(request, "dbName")),
                         .table = g_strdup(member_text(request, "tableName")),
                         .partition = g_strdup(member_text(request, "partName")),
                         .index = g_strdup(member_text(request, "indexName")),
                         .is_recursive = !json_is_false(json_object_get(request, "recursive")),
                         .is_simple = member_flag(request, "simpleCheck") &&
                                      g_strcmp0(member_text(request, "type"), "check") == 0};
    if (!find_rule(subject, member_text(request, "ruleIdentity"), error) ||
        !check_names(subject, error))
        return NULL;
    return g_steal_pointer(&subject);
}

static gboolean is_chosen(const char *chosen, const char *name)
{
    return chosen == NULL || name == NULL || strcmp(chosen, name) == 0;
}

gboolean subject_reaches(const Subject *subject, const char *database, const char *table)
{
    if (!is_chosen(subject->database, database) || !is_chosen(subject->table, table))
        return FALSE;
    FOR_EACH (const HiveRule, rule, subject->rules->hive_rules) {
        if ((subject->rule == NULL || subject->rule == rule) &&
            pattern_matches(rule->databases, database) &&
            (table == NULL || pattern_matches(rule->tables, table)))
            return TRUE;
    }
    return FALSE;
}

/* A pattern that is matched as if it were a name is covered in all that it matches. */
static gboolean is_held_whole(const Subject *subject, const HiveRule *rule, const char *zone)
{
    for (char **database = rule->databases; *database != NULL; database++) {
        for (char **table = rule->tables; *table != NULL; table++) {
            if (!ruleset_matches_name(subject->rules, zone,
                                      subject->database != NULL ? subject->database : *database,
                                      *table))
                return FALSE;
        }
    }
    return TRUE;
}

const HiveRule *subject_rule_beyond(const Subject *subject, const char *zone, const char *peer)
{
    if (subject->rule != NULL || subject->table != NULL)
        return NULL;
    FOR_EACH (const HiveRule, rule, subject->rules->hive_rules) {
        gboolean joins_zones = strchr(rule->zones, ',') != NULL;
        if (joins_zones && zones_include(rule->zones, peer) && !zones_include(rule->zones, zone) &&
            (subject->database == NULL || pattern_matches(rule->databases, subject->database)) &&
            !is_held_whole(subject, rule, zone))
            return rule;
    }
    return NULL;
}

gboolean subject_includes(const Subject *subject, const Key *key)
{
    if (!subject_reaches(subject, key->database, key->table))
        return FALSE;
    if (subject->table != NULL)
        return key->table != NULL && (subject->is_recursive || key->kind == SKEP_OBJECT_TABLE);
    return subject->is_recursive || key->kind == SKEP_OBJECT_DATABASE;
}

gboolean subject_is_everything(const Subject *subject)
{
    return subject->is_recursive && subject->database == NULL;
}

guint parts_to_compare(skep_object_kind kind, gboolean is_simple)
{
    switch (kind) {
    case SKEP_OBJECT_DATABASE:
        return is_simple ? 0 : PART_GRANTS | PART_ROUTINES;
    case SKEP_OBJECT_TABLE:
        return is_simple ? PART_INDEXES : PARTS_OF_TABLE & ~(guint)PART_ALL_PARTITIONS;
    case SKEP_OBJECT_PARTITION:
        return is_simple ? 0 : PARTS_OF_PARTITION;
    default:
        return 0;
    }
}

guint subject_parts(const Subject *subject, skep_object_kind kind)
{
    return parts_to_compare(kind, subject->is_simple) &
           ~(guint)(subject->is_recursive ? 0 : PART_INDEXES);
}
