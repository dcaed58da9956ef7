/* Finds out whether a silent metastore is slow or has hung, by a probe on another connection. */
#pragma once

#include "proxy/core/config.h"
#include "proxy/secure/authenticator.h"

typedef struct Watchdog Watchdog;

/* Free it after the loop, whose workers use it. */
Watchdog *watchdog_new(Loop *loop, const Authenticator *authenticator, const Config *config);
void watchdog_free(Watchdog *watchdog);

/* Ask now and then, for as long as a call hears nothing from the metastore at that index. */
gboolean watchdog_finds_hung(Watchdog *watchdog, guint address, guint64 silent_ms);
