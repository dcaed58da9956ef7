/* What one try of a change works with. The caller fills it in, and all of apply/ reads it. */
#pragma once

#include "change/applied_steps.h"
#include "metastore/client.h"
#include "metastore/refusal.h"

/* What to do with objects that the origin drops while they are diverged here: see leftovers.h. */
typedef struct {
    /* Called before one is removed. If it is NULL, none is removed. */
    void (*on_discard)(void *listener, const Key *key, const char *description);
    /* Only marked objects count: another difference may be a late call's, still to be undone. */
    gboolean if_marked_only;
    /* What differs may be a client's acknowledged write, so a table or partition always stays. */
    gboolean has_direct_writers;
} LeftoverPolicy;

typedef struct Applier {
    Metastore *metastore;
    const char *zone;
    /* NULL when the zone undoes a call of its own: then it may move any files back. */
    const Ruleset *rules;
    GTree *marks;            /* The diverged objects, which it reads and changes: see marks.h. */
    gboolean resumed;        /* An earlier try may have left a step half done. */
    gboolean last_try;       /* A metastore's exception now means that the object has diverged. */
    gboolean is_patient;     /* Even on the last try, an exception whose cause may pass does not. */
    gboolean is_thorough;    /* A step counts as made only once image_matches_thoroughly says so. */
    gboolean finishes_moves; /* Its caller moves the folders that the metastore leaves. */
    guint group_size; /* The most objects in one write, or 0 for the metastore's batch size. */
    LeftoverPolicy leftovers;

    /* Any of the rest may be NULL. */
    /* Another thread sets it once a later write may have moved or deleted the directories. */
    const gint *contested;
    Key **refused;   /* Gets the object at which a try failed. */
    GTree *stranded; /* Gets a mark for each object whose files were to move, and stayed. */
    GTree *unheld;   /* Gets a mark for each object that this version of Hive cannot hold. */
    GPtrArray
        *folder_actions;   /* Gets what the metastore was to do to folders: see folder_actions.h. */
    AppliedSteps *applied; /* Gets the steps that are done. */
    /* Called if `applied` is complete as soon as the last call returns, before it is read back. */
    void (*on_confirmed)(void *listener);
    /* Makes durable the statistics that an alter takes out of the metastore. NULL forgets them. */
    gboolean (*save_statistics)(void *listener, const Change *statistics, GError **error);
    /*
     * For a step that does not fit `local`. It may set `*is_replaced`, and then either add a step
     * to `substitutes` that does fit, or mark the object.
     */
    gboolean (*refit)(const struct Applier *applier, const Step *step, ObjectSet *local,
                      Change *substitutes, gboolean *is_replaced, GError **error);
    void *listener;
} Applier;

/* Whether that error of a metastore call marks the object, and is not worth another try. */
static inline gboolean applier_takes_as_final(const Applier *applier, const GError *problem)
{
    return applier->last_try && metastore_error_is_exception(problem) &&
           (!applier->is_patient || refusal_is_lasting(problem));
}
