/* Makes one add_partitions_req of several calls that add partitions, and their replies of its
 * reply. */
#pragma once

#include "classify/request.h"

/* Equal for calls that can be joined. NULL if the call asks for more than a joined one can. */
char *joined_adds_target(const Request *request);
gboolean joined_adds_skip_existing(const Request *request);

/* The partitions that some calls with one target add. It borrows from their requests. */
typedef struct JoinedAdds JoinedAdds;

JoinedAdds *joined_adds_new(guint most_partitions, gsize most_bytes);
void joined_adds_free(JoinedAdds *adds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JoinedAdds, joined_adds_free)
/* FALSE if there is no room for the call, or it names a partition that is named already. */
gboolean joined_adds_include(JoinedAdds *adds, const Request *request, gsize bytes);
GBytes *joined_adds_call(const GPtrArray *requests);

/* The partitions that a joined call has added. */
typedef struct JoinedReply JoinedReply;

/* NULL for an exception. */
JoinedReply *joined_reply_open(GBytes *reply);
/* Takes a list of Partitions, in any order. */
JoinedReply *joined_reply_new(Value *partitions);
void joined_reply_free(JoinedReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JoinedReply, joined_reply_free)
/* Those of them that the request names. */
Value *joined_reply_select(const JoinedReply *reply, const Request *request);
/* What the metastore would have said to that call alone. NULL if that cannot be told. */
GBytes *joined_reply_for(const JoinedReply *reply, const Request *request);
