/* One request of a client, from its first byte to the last byte of its reply. */
#pragma once

#include "proxy/call/state.h"

Call *call_new(Caller *caller);
void call_free(Call *call);
/* Whether it is a write that the metastore may be making, whose end must be seen. */
gboolean call_is_writing(const Call *call);

void call_receive(Call *call, const Fragment *fragment);
/* Sends or relays a little. FALSE when it must wait. */
gboolean call_advance(Call *call);
