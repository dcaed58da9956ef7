/* Turns a fallback's reply into the original method's. Only its ends change, so it can stream. */
#pragma once

#include "interpret/fallback.h"

typedef enum { REPLY_TOO_SHORT, REPLY_RESULT, REPLY_OTHER } ReplyKind;

/* By the first bytes of a reply. */
ReplyKind reply_kind(skep_bytes bytes);
/* The move that relays a REPLY_RESULT as the row's own method gives it. */
skep_move splice_result(const Fallback *row, skep_bytes bytes);
