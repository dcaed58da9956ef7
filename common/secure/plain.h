/* SASL's PLAIN. Its server only records the user and password: the metastore checks them. */
#pragma once

#include "common/secure/mechanism.h"

Mechanism *plain_client_new(const char *user, const char *password);
Mechanism *plain_server_new(void);
