/* What the order knows of one zone, including which of its proposals it has seen. */
#pragma once

#include "base/base.h"
#include "state/entry.h"

typedef struct {
    guint64 incarnation;
    guint64 generation; /* The latest that this incarnation has told of. */
    gboolean evicted;
    guint64 newest_format; /* The newest that its release reads. */
    gboolean sends_heartbeats;

    guint64 floor;  /* It is done with every lower ticket. */
    GTree *tickets; /* Ticket to the chunks that have come, or to NULL once it is whole. */

    /* As it last reported. */
    guint64 applied;
    guint64 checkpoint;
    guint64 diverged;
    char *diverged_tables; /* As anomalies_name_tables gives them. */

    GTree *proxies; /* Name to the guint64 version of the rules that it has stored. */
} Member;

Member *member_new(void);
void member_free(Member *member);
void member_begin_incarnation(Member *member, guint64 incarnation);
void member_note_proxy(Member *member, const char *name, guint64 rules_version);

/* Whether the entry's proposal was already taken, or given up. */
gboolean member_is_done_with(Member *member, guint64 ticket);
/* The highest of this incarnation's tickets that is known. */
guint64 member_last_ticket(const Member *member);
/* The whole proposal, once only, when its last chunk comes. Otherwise NULL. */
GBytes *member_take_entry(Member *member, const Entry *entry);

Value *member_encode(const Member *member);
Member *member_decode(const Value *value);
