/* The names that a claim takes, each alone or shared: a GTree from name to ScopeMode. */
#pragma once

#include "catalog/key.h"

typedef enum { SCOPE_SHARED = 1, SCOPE_ALONE } ScopeMode;

typedef GTree Scope;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scope, g_tree_unref)

Scope *scope_new(void);
/* Takes the object's database, table or function alone, and keeps its database from being dropped.
 */
void scope_add_object(Scope *scope, const Key *key);
/* Orders the claim after whatever creates the database. */
void scope_add_database_use(Scope *scope, const char *database);
/* Takes everything in the database. */
void scope_add_contents(Scope *scope, const char *database);
void scope_add_all(Scope *scope, Scope *more);

gboolean scope_conflicts(Scope *a, Scope *b);
/* The name that scope_add_object takes alone. */
char *scope_name_of(const Key *key);
/* Whether the scope has that object to itself. */
gboolean scope_holds(Scope *scope, const Key *key);
gboolean scope_holds_contents(Scope *scope, const char *database);
gboolean scope_holds_any_contents(Scope *scope);

/* For a log: the first name that it has alone, and how many more. */
char *scope_describe(Scope *scope);

static inline ScopeMode scope_mode(GTreeNode *node)
{
    return (ScopeMode)GPOINTER_TO_INT(g_tree_node_value(node));
}

Value *scope_encode(Scope *scope);
Scope *scope_decode(const Value *value);
