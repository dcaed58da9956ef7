/* The ABI's functions on messages and calls. */
#pragma once

#include "skep.h"

skep_status abi_message_convert(skep_bytes message, skep_protocol protocol, skep_bytes *converted,
                                char **error);
skep_status abi_error_reply(skep_bytes request, const char *text, skep_bytes *reply);
skep_status abi_text_reply(skep_bytes request, const char *text, skep_bytes *reply);
char *abi_reply_error_text(skep_bytes reply);
int abi_reply_needs_host(skep_bytes request, skep_bytes reply);
char *abi_message_token(skep_bytes message);
skep_status abi_message_with_token(skep_bytes message, const char *token, skep_bytes *changed);
skep_status abi_classify(const skep_rules *rules, const char *zone, uint32_t flags,
                         skep_bytes request, const skep_call **call, char **error);
void abi_call_free(const skep_call *call);
