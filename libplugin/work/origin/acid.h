/*
 * A metastore with metastore.create.as.acid makes some new tables transactional by itself. Whether
 * it does depends on its settings, classes and version, so only the stored table tells.
 */
#pragma once

#include "work/origin/write_work.h"

/* After a client's create: takes such a table away again, and makes the reply a refusal. */
gboolean acid_undo_create(WriteWork *work, Metastore *metastore);
