/* Clients' calls that get, renew and cancel delegation tokens. The metastore decides each one. */
#pragma once

#include "proxy/io/loop.h"
#include "proxy/secure/authenticator.h"

typedef struct TokenService TokenService;

TokenService *token_service_new(Loop *loop, const Authenticator *authenticator,
                                guint cancel_delay_s);
/* Sends the cancellations that it still holds. */
void token_service_free(TokenService *service);
void token_service_tick(TokenService *service);

/* The message with its token as the metastore, or a client, knows it. NULL to leave it as it is. */
GBytes *token_service_unseal(const TokenService *service, skep_bytes request);
GBytes *token_service_seal(const TokenService *service, skep_bytes reply);

/* Whether it has taken a cancellation, unsealed and in the metastore's protocol, to send later. */
gboolean token_service_defer_cancel(TokenService *service, const Session *session,
                                    skep_bytes request);
