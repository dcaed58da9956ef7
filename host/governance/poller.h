/* Polls the peer's Ranger and Atlas for the Hive rules that the settings name. */
#pragma once

#include "api/commands.h"
#include "host/governance/governance.h"

typedef struct Poller Poller;

/* Checks the settings. It borrows both arguments for its life. */
Poller *poller_new(const Settings *settings, Governance *governance, GError **error);
void poller_start(Poller *poller, const skep_api *api, ApiCommands commands);
/* Only after governance_stop. */
void poller_free(Poller *poller);
