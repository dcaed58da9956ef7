/* Orders a change's steps as the metastore needs them, in groups that are applied together. */
#pragma once

#include "change/change.h"

/* Arrays that borrow the steps. A group has one kind of object and of action, within one table. */
GPtrArray *sequence_steps(const Change *change, guint batch_size);
