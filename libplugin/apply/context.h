/* What one try of a change works with. The caller fills it in, and all of apply/ reads it. */
#pragma once

#include "change/applied_steps.h"
#include "metastore/client.h"
#include "metastore/refusal.h"

/* For objects that the origin drops while they are diverged here: see leftovers.h. */
typedef struct {
    /* Told before one is removed. If NULL, they are left as they are. */
    void (*on_discard)(void *listener, const Key *key, const char *description);
    gboolean if_marked_only; /* What does not fit may be a late call's work, to be undone first. */
} LeftoverPolicy;

typedef struct {
    Metastore *metastore;
    const char *zone;
    /* NULL when the zone undoes a call of its own: then it may move any files back. */
    const Ruleset *rules;
    /*
     * Not 0 once a later write may have moved or deleted the directories. Another thread sets it.
     * NULL if that cannot be.
     */
    const gint *contested;
    gboolean resumed;     /* An earlier try may have left a step half done. */
    gboolean last_try;    /* A metastore's exception now means that the object diverged, */
    gboolean is_patient;  /* unless this is set and its cause may pass. */
    Key **refused;        /* Gets the object at which a try failed. May be NULL. */
    gboolean is_thorough; /* A step is made only once image_matches_thoroughly says so. */
    LeftoverPolicy leftovers;
    GTree *marks; /* Key to why it is diverged. Read and changed. */
    GTree
        *stranded; /* Gets marks for the objects whose files were to move, and stay. May be NULL. */
    GTree *unheld; /* Gets marks of what this version of Hive cannot hold. May be NULL. */
    AppliedSteps *applied; /* Gets what is done. May be NULL. */
    /* Told when the applied steps are whole before the last call is read back. May be NULL. */
    void (*on_confirmed)(void *listener);
    /*
     * Makes durable the statistics that a rename takes out of the metastore, or with NULL forgets
     * them. May be NULL where a later try would bring them back anyway.
     */
    gboolean (*save_statistics)(void *listener, const Change *statistics, GError **error);
    void *listener;
    guint group_size; /* The most objects to one write. 0: the metastore's batch size. */
} Applier;

/* Whether that error of a metastore call marks the object, and is not worth another try. */
static inline gboolean applier_takes_as_final(const Applier *applier, const GError *problem)
{
    return applier->last_try && metastore_error_is_exception(problem) &&
           (!applier->is_patient || refusal_is_lasting(problem));
}
