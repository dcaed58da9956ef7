/* Proposes entries, again and again if need be, until the replicated state has taken them. */
#pragma once

#include "engine/core.h"

/* `error` is why the replicated state did nothing with the proposal, or NULL. */
typedef void (*ProposalTaken)(Engine *engine, void *argument, const GError *error);

struct Outbox *outbox_new(void);
void outbox_free(struct Outbox *outbox);

/* Takes `body`, and returns the proposal's ticket, which is its id. `taken` may be NULL. */
guint64 outbox_propose(Engine *engine, ProposalKind kind, Value *body, ProposalTaken taken,
                       void *argument);
/* An empty proposal, for what every entry carries: the generation, and how far the zone read. */
guint64 outbox_propose_nothing(Engine *engine);
/* Tells the order that the zone is here, and the newest format that it reads. */
void outbox_join(Engine *engine);
/* Starts a newer format, if every zone now reads it. */
void outbox_start_format(Engine *engine);
/* Whether the zone proposes in that format or a newer. If not, names the zones to upgrade. */
gboolean outbox_check_format(const Engine *engine, Format format, const char *feature,
                             GError **error);
/* Stops trying, and forgets the callback. The proposal may still land. */
void outbox_abandon(Engine *engine, guint64 ticket);
gboolean outbox_is_pending(const Engine *engine, guint64 ticket);
/* Whether the order has failed to take a proposal that is still pending. */
gboolean outbox_is_failing(const Engine *engine);
guint64 outbox_last_ticket(const Engine *engine);

/* The generation in the entry that the host was given under `id`, or 0. */
guint64 outbox_generation_of(const Engine *engine, guint64 id);
void outbox_on_outcome(Engine *engine, guint64 id, skep_status outcome);
void outbox_on_taken(Engine *engine, guint64 ticket, const GError *error);
/* After a load of a snapshot in place of entries: gives up the proposals that were among them. */
void outbox_on_snapshot(Engine *engine);
void outbox_tick(Engine *engine);
