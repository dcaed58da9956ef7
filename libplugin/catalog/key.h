/* A key names one object. Keys sort so that each is followed by all the objects within it. */
#pragma once

#include "base/base.h"
#include "wire/value.h"

/* Immutable, and refcounted if it comes from key_new. */
typedef struct {
    skep_object_kind kind;
    const char *database;
    const char *table;     /* NULL for a database, its functions, routines and grants. */
    const char *partition; /* For a partition, its statistics and its grants. */
    const char *name; /* Of a function, routine, index or constraint; a column; a grant's terms. */
} Key;

/* Copies the names. */
Key *key_new(Key parts);
Key *key_table(const char *database, const char *table);
Key *key_ref(const Key *key); /* Takes NULL. */
void key_unref(Key *key);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Key, key_unref)

/* Keys to look things up by, which borrow their names from `key`. */
Key key_of_database(const Key *key);
Key key_of_table(const Key *key);
Key key_of_partition(const Key *key);
/* The table or partition that statistics are of. */
Key key_of_owner(const Key *statistics);
/* The same object, were it held by `table`. */
Key key_under_table(const Key *key, const Key *table);

int key_compare(gconstpointer a, gconstpointer b, gpointer unused);
gboolean key_equal(const Key *a, const Key *b); /* Takes NULL. */
/* Whether `key` is `ancestor`, or is within it and so is dropped with it. */
gboolean key_contains(const Key *ancestor, const Key *key);
/* A tree that owns a reference to each of its keys. */
GTree *key_tree_new(GDestroyNotify free_value);

char *key_describe(const Key *key);
json_t *key_to_json(const Key *key);
Value *key_encode(const Key *key);   /* NULL gives NULL. */
Key *key_decode(const Value *value); /* NULL unless it is a whole key. */
