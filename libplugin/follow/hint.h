/* A hint says which objects of one database, function or table may have bypassed the proxy. */
#pragma once

#include "follow/event.h"
#include "metastore/read_set.h"

/* Of the hint's holder, and of each of its partitions. */
enum {
    HINT_NAMED = 1 << 0,          /* By an event. */
    HINT_MAY_GO = 1 << 1,         /* An event explains its removal. */
    HINT_SEEN = 1 << 2,           /* So that a partition's flags are never 0. */
    HINT_IS_UNEXPLAINED = 1 << 3, /* It has more events than Skep's own writes account for. */
};

/* Of the hint as a whole. */
enum {
    HINT_LISTS_PARTITIONS = 1 << 0,
    HINT_CONTENTS_MAY_GO = 1 << 1,
    HINT_CONSTRAINTS_MAY_GO = 1 << 2,
    HINT_INSERTS = 1 << 3,
    HINT_IS_DIRECT = 1 << 4, /* It has events that Skep's own writes do not explain. */
    HINT_IS_OF_SCAN = 1 << 5,
    HINT_IS_DUE = 1 << 6,
    HINT_NEEDS_CLAIM = 1 << 7,     /* A look without one has found a difference. */
    HINT_DOUBTS_ADOPTION = 1 << 8, /* An object may have been adopted after its event. */
};

/* Refcounted. A job only reads it. */
typedef struct {
    Key *holder;
    guint flags, holder_flags;
    guint parts;         /* As in a Selector. */
    GTree *partitions;   /* Name to flags. */
    GTree *renames;      /* A partition's name to its next one. */
    GTree *parents;      /* The keys of the tables that its foreign keys need, as a set. */
    GTree *confirmed;    /* The keys of the objects that a person has let go, as a set. */
    guint64 first_event; /* Or 0. */
    guint64 since_ms;
} Hint;

Hint *hint_new(const Key *holder, guint64 now_ms);
void hint_unref(Hint *hint); /* Takes NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hint, hint_unref)

void hint_add_event(Hint *hint, const Event *event);
void hint_add_partition(Hint *hint, const char *name, guint flags);
void hint_confirm(Hint *hint, const Key *key);
/* Without `with_objects`, only what goes for the hint as a whole. */
void hint_add_all(Hint *hint, const Hint *more, gboolean with_objects);
/* Takes out the holder, and about `count` partitions. `*hint` becomes NULL if none is left. */
Hint *hint_take_batch(Hint **hint, guint count);

/* Those of the holder, or of the partition that is or holds the object. */
guint hint_flags_of(const Hint *hint, const Key *key);
ReadSet *hint_read_set(const Hint *hint);
gboolean hint_may_remove_folders(const Hint *hint);
