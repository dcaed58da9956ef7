/* Fits another zone's step to an object that a client has written past the proxy, here or there. */
#pragma once

#include "apply/context.h"
#include "work/work.h"

/* An Applier's `refit`, whose listener is a Work. */
gboolean bypassed_refit(const Applier *applier, const Step *step, ObjectSet *local,
                        Change *substitutes, gboolean *is_replaced, GError **error);
/* Takes out of `removals` the partitions that the zones had not yet agreed on. */
gboolean bypassed_keep_agreed(Work *work, GPtrArray *removals);
