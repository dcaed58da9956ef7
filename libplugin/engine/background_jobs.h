/* Blocking work outside any claim, such as reading the metastore: on workers, a few at a time. */
#pragma once

#include "engine/core.h"

typedef struct {
    /* On a worker. It fails with SKEP_CONFLICT only if the metastore is otherwise healthy. */
    gboolean (*run)(gpointer data, Metastore *metastore, GError **error);
    /* On the engine thread. It may take `*data`. */
    void (*done)(Engine *engine, gpointer owner, gpointer *data, const GError *error);
    GDestroyNotify free_data;
    gboolean is_urgent; /* Somebody waits for it, so it goes first. */
} BackgroundJobKind;

struct BackgroundJobs *background_jobs_new(void);
void background_jobs_free(struct BackgroundJobs *background);

/* Takes `data`. */
void background_jobs_add(Engine *engine, const BackgroundJobKind *kind, gpointer owner,
                         gpointer data);
/* `done` will not be called for that owner. */
void background_jobs_forget(Engine *engine, gconstpointer owner);
void background_jobs_pump(Engine *engine);
