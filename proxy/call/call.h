/* One request of a client, from its first byte to the last byte of its reply. */
#pragma once

#include "proxy/call/state.h"

Call *call_new(Caller *caller);
void call_free(Call *call);
/* Whether the metastore may be making its write. Then it must finish even if the client leaves. */
gboolean call_is_writing(const Call *call);

/* Takes the request's next fragment, in the phase CALL_RECEIVING. */
void call_receive(Call *call, const Fragment *fragment);
/* Sends or relays a little. FALSE when it must wait. */
gboolean call_advance(Call *call);
