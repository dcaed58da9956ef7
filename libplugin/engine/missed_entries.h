/*
 * Notices that the host has failed to deliver an entry, and reads the order again. Positions cannot
 * show that, because they may have gaps. But each entry tells how far its proposer had read, and
 * how many entries that made. So a change that rests on a missed entry gives it away before it is
 * taken.
 */
#pragma once

#include "engine/core.h"

/* Gives the engine the rebuilt state. Unless `is_whole`, the zone may have missed changes. */
typedef void (*StateRebuilt)(Engine *engine, skep_bytes snapshot, gboolean is_whole);

struct MissedEntries *missed_entries_new(StateRebuilt on_rebuilt);
void missed_entries_free(struct MissedEntries *missed);

/* FALSE if the entry shows that an earlier one was missed. Then it has begun to read again. */
gboolean missed_entries_admit(Engine *engine, const Entry *entry);
void missed_entries_on_taken(Engine *engine);
/* The engine's replicated state has been replaced from a snapshot. */
void missed_entries_on_snapshot(Engine *engine);
/* The replicated state has granted a claim of this zone's, or has let any claim expire. */
void missed_entries_on_transition(Engine *engine, const Claim *claim, ClaimState state);

/* These return TRUE if the rebuild has used what was delivered, so the engine must not. */
gboolean missed_entries_take_entry(Engine *engine, guint64 position, skep_bytes entry);
gboolean missed_entries_take_snapshot(Engine *engine, skep_bytes snapshot);
void missed_entries_tick(Engine *engine);
