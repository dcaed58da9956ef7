/*
 * Writes that add partitions to one table, and would only wait for each other, follow the first of
 * them: they share its claim, and go to the metastore as one call (classify/joined_adds.h).
 */
#pragma once

#include "engine/open_write.h"

/* Has a new write follow one that waits. If it returns FALSE, later writes may follow this one. */
gboolean write_follow(Engine *engine, Write *write);
/* When its job begins: the one call for it and its followers, or NULL if it has none. */
Submission *write_join(Engine *engine, Write *write);
/* Has each follower claim for itself, and stay single. */
void write_disband(Engine *engine, Write *write);
/* Answers it and its followers from the reply to their call, whose change has been agreed. */
void write_answer_joined(Engine *engine, Write *write, GBytes *change);
