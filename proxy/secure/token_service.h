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

/*
 * The message with its token as the metastore knows it (unseal), or as clients do (seal): see
 * seal.h. NULL means that the message stays as it is.
 */
GBytes *token_service_unseal(const TokenService *service, skep_bytes request);
GBytes *token_service_seal(const TokenService *service, skep_bytes reply);

/*
 * Keeps a cancel_delegation_token, unsealed and in the metastore's protocol, to send after the
 * delay. FALSE if the caller must send it now.
 */
gboolean token_service_defer_cancel(TokenService *service, const Session *session,
                                    skep_bytes request);
