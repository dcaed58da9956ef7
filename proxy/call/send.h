/* Sends a request to the metastore. */
#pragma once

#include "proxy/call/state.h"

void call_start_sending(Call *call);
/* Sends a little. FALSE when it must wait, or after an error. */
gboolean call_send_request(Call *call, GError **error);
