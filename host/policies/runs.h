/*
 * Runs, each on a thread of its own, and their history. Those of one series take turns. One
 * that a stop or a crash interrupted goes on when the zone has a host again. Any thread may call
 * these.
 */
#pragma once

#include "host/files/folder.h"
#include "host/policies/records.h"
#include "host/policies/services.h"

typedef struct Runs Runs;

/* Borrows `services`, and `root` for caches. Each run calls `ended` on its own thread. */
Runs *runs_new(const HostServices *services, const Folder *root, void (*ended)(void *),
               void *listener, GError **error);
/* Call it regularly. The next host would resume a run whose end was not saved. */
void runs_retry_saves(Runs *runs);
/* Asks them all to stop, and starts no more. */
void runs_close(Runs *runs);
gboolean runs_are_idle(Runs *runs);
/* Only once they are idle. */
void runs_free(Runs *runs);

/* `policy` is clean, and has no name if it is for this run alone. `more` is saved together with the
 * run, and may be NULL. */
json_t *runs_start(Runs *runs, const json_t *policy, const char *trigger, Records *more,
                   GError **error);
/* With the rows of its reports, once it has ended. */
json_t *runs_get(Runs *runs, const char *identity, GError **error);
json_t *runs_cancel(Runs *runs, const char *identity, GError **error);
/* Newest first, without rows. A NULL `policy` gives all. */
json_t *runs_list(Runs *runs, const char *policy);
gboolean runs_are_under_way(Runs *runs, const char *policy);
/* Removes a policy's history and checkpoints, in one save with `more`. It must not be running. */
gboolean runs_forget(Runs *runs, const char *policy, Records *more, GError **error);
