/* Sorted lists of names: listing them from a metastore, searching them, and cutting them up. */
#pragma once

#include "metastore/client.h"

typedef GPtrArray Names;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Names, g_ptr_array_unref)

/*
 * Lists the databases (`parent` is NULL), the functions or tables of a database, or the partitions
 * of a table. A parent that is absent has none.
 */
Names *list_names(Metastore *metastore, skep_object_kind kind, const Key *parent, GError **error);
/* The key for one name of such a list. It borrows its strings. */
Key key_of_listed(skep_object_kind kind, const Key *parent, const char *name);

/* The index of the first name that does not sort before `name`. */
guint names_find(const Names *names, const char *name);

/* Consecutive names of a list, borrowed from it. */
typedef struct {
    char **names;
    guint count;
} NameSlice;

#define NO_NAMES ((NameSlice){NULL, 0})
NameSlice slice_of(const Names *names);
/* Takes the next batch, of at most `size` names, off the front of `rest`. */
NameSlice slice_take(NameSlice *rest, guint size);
