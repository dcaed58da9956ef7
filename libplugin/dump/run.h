/* What a dump and a load have in common: their host, their threads and their report. */
#pragma once

#include "dump/manifest.h"
#include "dump/terms.h"
#include "notify/event_batch.h"
#include "repair/report.h"

typedef struct {
    const skep_dump_host *host;
    const skep_engine_options *options;
    const Terms *terms;
    const char *origin; /* The zone whose dump is being loaded. */

    GMutex lock; /* Guards what follows. */
    json_t *summary;
    Report report;
    size_t told_rows; /* How many of its rows were there when the host was last told. */
    GError *failure;  /* What has stopped the whole run. */
} Run;

void run_init(Run *run, const skep_dump_host *host, const skep_engine_options *options,
              const Terms *terms);
void run_clear(Run *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)
/* The report so far. Only while no worker runs. */
json_t *run_report(const Run *run);
gboolean run_has_option(const Run *run, const char *flag);

/* These may be called from any worker. */
void run_count(Run *run, const char *counter, guint64 amount);
/* Takes `row`, whose "state" is its counter. */
void run_add_row(Run *run, json_t *row);
void run_note(Run *run, const Key *key, const char *state, const char *reason);
/* Tells the host of progress. FALSE if the run is to stop. */
gboolean run_goes_on(Run *run, GError **error);
gboolean run_announce(const Run *run, const EventBatch *batch, GError **error);

typedef enum { COPIED_NO_FILES, COPIED_NOTHING_NEW, COPIED_SOME } Copied;
/* A failure is SKEP_CONFLICT, as it concerns one table. */
gboolean run_copy_files(Run *run, const char *from, const char *to, Copied *copied, GError **error);

/* An error of SKEP_CONFLICT fails that entry alone. Any other stops the run. */
typedef gboolean (*EntryWorker)(void *context, Metastore *metastore, json_t *entry, GError **error);
/* Reports entries that a run which has stopped will not come to. */
void run_leave_undone(Run *run, const char *phase, const json_t *entries);
/* Works on a list of entries side by side. */
gboolean run_each(Run *run, const char *phase, const json_t *entries, EntryWorker work,
                  void *context, GError **error);
