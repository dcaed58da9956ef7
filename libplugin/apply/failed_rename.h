/* Undoes a partition's rename that Hive 2.3 committed before it failed to move the folder. */
#pragma once

#include "apply/action.h"

/* After a refusal: gives such a partition its old name and place, so that a later try moves it. */
gboolean failed_rename_undo(const Applier *applier, const Action *action, const GError *refusal,
                            GError **error);
