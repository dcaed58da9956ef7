/* The delegation tokens by which Skep acts as its users, kept for each metastore and user. */
#pragma once

#include "common/secure/login.h"

typedef struct TokenCache TokenCache;

TokenCache *token_cache_new(skep_protocol protocol);
void token_cache_free(TokenCache *cache);
/* A cached token, or a new one if that is old or is `refused`. Any thread may call it. Blocks. */
char *token_cache_get(TokenCache *cache, Login *login, guint address, const char *user,
                      const char *refused, GError **error);
