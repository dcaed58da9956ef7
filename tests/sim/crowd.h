/* Takes apart a call in which the engine has joined several clients' adds of partitions. */
#pragma once

#include "world.h"

/* The ClientWrites that it is made of, in its order. */
GPtrArray *crowd_find_writes(const Zone *zone, const Message *joined);
/* Whether the metastore would refuse the whole call, and change nothing. */
gboolean crowd_is_refused(const Model *model, const Message *joined);
/* The reply to the call, from those to its writes. */
GBytes *crowd_join_replies(const Message *joined, const GPtrArray *replies);
gboolean crowd_has_stored(const ClientWrite *write);
