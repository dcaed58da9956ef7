/* Checks that no write is lost in silence, where some bypass the proxies and so have no order. */
#pragma once

#include "world.h"

BypassHistory *bypass_history_new(World *world);
void bypass_history_free(BypassHistory *history);

/* After each call that a metastore runs. `write` is NULL if the call is the engine's own. */
void bypass_history_landed(BypassHistory *history, const Zone *zone, const Message *request,
                           const ClientWrite *write);
/* For each warning that a host logs. */
void bypass_history_hear(BypassHistory *history, const Zone *zone, const char *warning);
/*
 * Once all is quiet: the zones are equal and show every acknowledged write, except in the objects
 * that `reports` names. Those are items of the zones' lists of what is diverged or held.
 */
void bypass_history_verify(BypassHistory *history, const json_t *reports);
