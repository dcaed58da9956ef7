/* A read set says what to read: a GTree from a database, function or table to a Selector. */
#pragma once

#include "catalog/key.h"

/* What to read besides the object itself. The values are stored. */
enum {
    PART_CONTENTS = 1 << 0, /* Of a database: everything in it. */
    PART_ALL_PARTITIONS = 1 << 1,
    PART_STATISTICS = 1 << 2,
    PART_PARTITION_STATISTICS = 1 << 3,
    PART_CONSTRAINTS = 1 << 4,
    PART_INDEXES = 1 << 5,
    PART_GRANTS = 1 << 6, /* On the object, and on its chosen partitions. */
    PART_COLUMN_GRANTS = 1 << 7,
    /* The partitions were chosen by a condition, which others may meet later. */
    PART_CONDITIONAL = 1 << 8,
    PART_ROUTINES = 1 << 9, /* Of a database. */

    PARTS_OF_PARTITION = PART_PARTITION_STATISTICS | PART_GRANTS | PART_COLUMN_GRANTS,
    PARTS_OF_TABLE = PARTS_OF_PARTITION | PART_ALL_PARTITIONS | PART_STATISTICS | PART_CONSTRAINTS |
                     PART_INDEXES,
};

typedef struct {
    guint parts;
    GTree *partitions; /* Their names, as a set. */
} Selector;

typedef GTree ReadSet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReadSet, g_tree_unref)

ReadSet *read_set_new(void);
/* Adds the parts, and lends the selector. */
Selector *read_set_select(ReadSet *read_set, Key key, guint parts);
void selector_add_partition(Selector *selector, const char *name);
/* Adds whatever it takes to read an object of any kind. */
void read_set_add_object(ReadSet *read_set, const Key *key);
void read_set_add_all(ReadSet *read_set, ReadSet *more);
gboolean read_set_covers(ReadSet *read_set, const Key *key);

Value *read_set_encode(ReadSet *read_set);
ReadSet *read_set_decode(const Value *value);
