/* Knows a rule by its patterns, since its identity may be used again. */
#include "follow/adoption.h"

#include "match/zones.h"

/* NULL unless the rule is for this zone. The text is stored. */
static char *describe(const Engine *engine, const HiveRule *rule)
{
    if (!zones_include(rule->zones, engine->runtime.host.zone))
        return NULL;
    g_autofree char *databases = g_strjoinv("|", rule->databases);
    g_autofree char *tables = g_strjoinv("|", rule->tables);
    return g_strconcat(databases, "\n", tables, NULL);
}

static gboolean is_adopted(const Engine *engine, const char *text)
{
    return text != NULL && g_hash_table_contains(engine->follower->scan.adopted, text);
}

gboolean adoption_covers(const Engine *engine, const Key *holder)
{
    FOR_EACH (const HiveRule, rule, engine->replicated->rules->hive_rules) {
        g_autofree char *text = hive_rule_matches(rule, holder->database, holder->table)
                                    ? describe(engine, rule)
                                    : NULL;
        if (is_adopted(engine, text))
            return TRUE;
    }
    return FALSE;
}

static GHashTable *describe_all(const Engine *engine, gboolean only_adopted)
{
    GHashTable *texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (const HiveRule, rule, engine->replicated->rules->hive_rules) {
        g_autofree char *text = describe(engine, rule);
        if (text != NULL && (!only_adopted || is_adopted(engine, text)))
            g_hash_table_add(texts, g_steal_pointer(&text));
    }
    return texts;
}

gboolean adoption_is_due(const Engine *engine)
{
    g_autoptr(GHashTable) all = describe_all(engine, FALSE);
    return g_hash_table_size(all) > g_hash_table_size(engine->follower->scan.adopted);
}

static void replace(Engine *engine, GHashTable *adopted)
{
    g_hash_table_unref(engine->follower->scan.adopted);
    engine->follower->scan.adopted = adopted;
    engine->follower->must_save = TRUE;
}

void adoption_note_done(Engine *engine)
{
    replace(engine, describe_all(engine, FALSE));
}

void adoption_follow_rules(Engine *engine)
{
    replace(engine, describe_all(engine, TRUE));
    g_autoptr(GPtrArray) holders = agreed_list_holders(engine->runtime.agreed, NULL);
    g_autoptr(Change) removals = change_new();
    g_autoptr(Scope) scope = scope_new();
    g_autoptr(GBytes) any = g_bytes_new_static("", 1);
    FOR_EACH (Key, holder, holders) {
        if (follower_covers(engine, holder))
            continue;
        change_add(removals, (Step){.before = {holder, any, NULL}});
        scope_add_object(scope, holder);
    }
    g_autoptr(GBytes) packed = change_pack(removals);
    g_ptr_array_unref(
        agreed_note(engine->runtime.agreed, (Note){NOTE_ADOPTED, packed, .scope = scope}));
    g_tree_remove_all(engine->follower->left_out);
}
