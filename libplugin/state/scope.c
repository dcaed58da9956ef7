/* Builds, compares and encodes the sets of names that claims lock. */
#include "state/scope.h"

#define CONTENTS "contents "
#define TABLE "table "

Scope *scope_new(void)
{
    return g_tree_new_full(compare_strings, NULL, g_free, NULL);
}

static ScopeMode mode_of(Scope *scope, const char *name)
{
    return (ScopeMode)GPOINTER_TO_INT(g_tree_lookup(scope, name));
}

/* Takes `name`. */
static void add_name(Scope *scope, char *name, ScopeMode mode)
{
    if (mode > mode_of(scope, name))
        g_tree_insert(scope, name, GINT_TO_POINTER(mode));
    else
        g_free(name);
}

/* Two objects whose odd names run together would only wait for each other. */
char *scope_name_of(const Key *key)
{
    if (key->kind == SKEP_OBJECT_FUNCTION)
        return g_strconcat("function ", key->database, ".", key->name, NULL);
    if (key->table != NULL)
        return g_strconcat(TABLE, key->database, ".", key->table, NULL);
    return g_strconcat("database ", key->database, NULL);
}

void scope_add_object(Scope *scope, const Key *key)
{
    add_name(scope, scope_name_of(key), SCOPE_EXCLUSIVE);
    add_name(scope, g_strconcat(CONTENTS, key->database, NULL), SCOPE_SHARED);
}

void scope_add_database_use(Scope *scope, const char *database)
{
    add_name(scope, scope_name_of(&(Key){SKEP_OBJECT_DATABASE, .database = database}),
             SCOPE_SHARED);
}

void scope_add_contents(Scope *scope, const char *database)
{
    add_name(scope, g_strconcat(CONTENTS, database, NULL), SCOPE_EXCLUSIVE);
}

void scope_add_all(Scope *scope, Scope *more)
{
    FOR_EACH_NODE (node, more)
        add_name(scope, g_strdup(g_tree_node_key(node)), scope_mode(node));
}

gboolean scope_conflicts(Scope *a, Scope *b)
{
    FOR_EACH_NODE (node, a) {
        ScopeMode other = mode_of(b, g_tree_node_key(node));
        if (other != 0 && (other == SCOPE_EXCLUSIVE || scope_mode(node) == SCOPE_EXCLUSIVE))
            return TRUE;
    }
    return FALSE;
}

gboolean scope_holds_contents(Scope *scope, const char *database)
{
    g_autofree char *contents = g_strconcat(CONTENTS, database, NULL);
    return mode_of(scope, contents) == SCOPE_EXCLUSIVE;
}

gboolean scope_holds(Scope *scope, const Key *key)
{
    g_autofree char *name = scope_name_of(key);
    return mode_of(scope, name) == SCOPE_EXCLUSIVE || scope_holds_contents(scope, key->database);
}

gboolean scope_holds_any_contents(Scope *scope)
{
    FOR_EACH_NODE (node, scope) {
        if (scope_mode(node) == SCOPE_EXCLUSIVE &&
            g_str_has_prefix(g_tree_node_key(node), CONTENTS))
            return TRUE;
    }
    return FALSE;
}

const char *scope_sole_table(Scope *scope)
{
    if (g_tree_nnodes(scope) != 2 || scope_holds_any_contents(scope))
        return NULL;
    const char *last = g_tree_node_key(g_tree_node_last(scope));
    return g_str_has_prefix(last, TABLE) ? last : NULL;
}

char *scope_describe(Scope *scope)
{
    const char *first = "nothing";
    guint count = 0;
    FOR_EACH_NODE (node, scope) {
        if (scope_mode(node) == SCOPE_EXCLUSIVE && count++ == 0)
            first = g_tree_node_key(node);
    }
    return count > 1 ? g_strdup_printf("%s and %u more", first, count - 1) : g_strdup(first);
}

Value *scope_encode(Scope *scope)
{
    Value *map = value_new_map(T_STRING, T_BOOL);
    FOR_EACH_NODE (node, scope)
        value_append_pair(map, value_new_string(g_tree_node_key(node)),
                          value_new_integer(T_BOOL, scope_mode(node) == SCOPE_EXCLUSIVE));
    return map;
}

Scope *scope_decode(const Value *value)
{
    Scope *scope = scope_new();
    for (guint i = 0; value_text(value_key_at(value, i)) != NULL; i++)
        add_name(scope, g_strdup(value_text(value_key_at(value, i))),
                 value_integer(value_at(value, i)) != 0 ? SCOPE_EXCLUSIVE : SCOPE_SHARED);
    return scope;
}
