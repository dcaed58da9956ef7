/* Remembers the Hive rules whose objects the zone has adopted. Under those, what is unknown is new.
 */
#pragma once

#include "follow/follower_state.h"

gboolean adoption_covers(const Engine *engine, const Key *holder);
gboolean adoption_is_due(const Engine *engine);
void adoption_note_done(Engine *engine);
/* Forgets the rules that have gone, and the objects that only those covered. */
void adoption_follow_rules(Engine *engine);
