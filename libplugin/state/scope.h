/* The names that a claim locks, each exclusively or shared: a GTree from name to ScopeMode. */
#pragma once

#include "catalog/key.h"

typedef enum { SCOPE_SHARED = 1, SCOPE_EXCLUSIVE } ScopeMode;

typedef GTree Scope;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scope, g_tree_unref)

Scope *scope_new(void);
/* Locks the object's database, table or function, and keeps its database from being dropped. */
void scope_add_object(Scope *scope, const Key *key);
/* Orders the claim after whatever creates the database. */
void scope_add_database_use(Scope *scope, const char *database);
/* Locks everything in the database. */
void scope_add_contents(Scope *scope, const char *database);
void scope_add_all(Scope *scope, Scope *more);

gboolean scope_conflicts(Scope *a, Scope *b);
/* The name that scope_add_object locks exclusively. */
char *scope_name_of(const Key *key);
/* Whether the scope locks that object exclusively. */
gboolean scope_holds(Scope *scope, const Key *key);
gboolean scope_holds_contents(Scope *scope, const char *database);
gboolean scope_holds_any_contents(Scope *scope);
/* Its name for the table, if it is just what scope_add_object makes of one; else NULL. */
const char *scope_sole_table(Scope *scope);

/* For a log line: its first exclusive name, and how many more it has. */
char *scope_describe(Scope *scope);

static inline ScopeMode scope_mode(GTreeNode *node)
{
    return (ScopeMode)GPOINTER_TO_INT(g_tree_node_value(node));
}

Value *scope_encode(Scope *scope);
Scope *scope_decode(const Value *value);
