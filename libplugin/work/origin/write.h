/* A client's write in the zone that it came to. */
#pragma once

#include "work/origin/write_work.h"

typedef struct {
    Work base;
    Submission *submission;
} ReadAheadWork;

/* Leaves a reading in `submission->ahead`. If that fails, work_execute makes its own. */
gboolean work_read_ahead(Work *work, Metastore *metastore);

/* Each `base` is that of a WriteWork. */
void write_work_clear(Work *base);
/*
 * Reads, saves and sends, and then does work_publish. After FALSE, `was_sent` says whether
 * work_publish is still due; otherwise the write can never land.
 */
gboolean work_execute(Work *base, Metastore *metastore);
/* Reads back what the write has left, and makes the change. */
gboolean work_publish(Work *base, Metastore *metastore);
