/* Blocking work outside any claim, such as reading the metastore: on workers, a few at a time. */
#pragma once

#include "engine/state.h"

typedef struct {
    /* On a worker. It fails with SKEP_CONFLICT only if the metastore is otherwise healthy. */
    gboolean (*run)(gpointer data, Metastore *metastore, GError **error);
    /* On the engine thread. It may take `*data`. */
    void (*done)(Engine *engine, gpointer owner, gpointer *data, const GError *error);
    GDestroyNotify free_data;
    gboolean is_urgent; /* Somebody waits for it. */
} ErrandKind;

struct Errands *errands_new(void);
void errands_free(struct Errands *errands);

/* Takes `data`. */
void errands_add(Engine *engine, const ErrandKind *kind, gpointer owner, gpointer data);
/* `done` will not be called for that owner. */
void errands_forget(Engine *engine, gconstpointer owner);
void errands_pump(Engine *engine);
