/*
 * A host that dies in mid-write loses the metastore's reply. Made again, a create, drop or rename
 * would be refused because of its own first try, and an alter could erase a later one. So the reply
 * is made from what that try changed.
 */
#pragma once

#include "work/origin/write_work.h"

/*
 * The success of the work's request, if the packed `change` shows that it was made. NULL otherwise,
 * and for a call that one change cannot prove. `change` may be NULL.
 */
GBytes *lost_reply_rebuild(const WriteWork *work, GBytes *change);
/* After the change is made: the metastore may have refused because the first try had landed. */
void lost_reply_reconsider(WriteWork *work);
