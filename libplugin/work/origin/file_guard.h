/*
 * Keeps a client's write from taking files that belong to another zone's own table. A drop is then
 * sent without deleteData, and the folders that are the origin's alone are deleted afterwards. A
 * call that would move or empty such a folder is refused.
 */
#pragma once

#include "work/origin/write_work.h"

/* Before the write is saved: refuses it, or notes in `before` which folders its drop must keep. */
gboolean file_guard_plan(WriteWork *work, ExpectedState *before);
/* What to send in the client's name. The caller unrefs it. */
Submission *file_guard_submission(const WriteWork *work);
/* Before the write is read back: deletes those of a dropped database's folders that may go. */
gboolean file_guard_finish(WriteWork *work, Metastore *metastore);
/* Before the write is undone: removes what file_guard_finish may have left. */
gboolean file_guard_abandon(WriteWork *work, Metastore *metastore);
/* Makes the change say which tables' files were kept, and for which zones. */
void file_guard_amend(const WriteWork *work, Change *change);
