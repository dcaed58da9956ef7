/* Makes the replies that Skep gives in a metastore's place, and finds the exception in a reply. */
#pragma once

#include "wire/codec.h"

/* Takes `field`, which is the result if `id` is 0, and otherwise a declared exception. */
GBytes *reply_with_field(const Message *request, int id, Value *field);
/* A MetaException where the method declares one, else Thrift's own exception. */
GBytes *reply_error(const Message *request, const char *text);
/* Thrift's own exception, which any method may give. */
GBytes *reply_internal_error(const Message *request, const char *text);
/* What a server says of a method that it lacks. Clients then fall back to older ones. */
GBytes *reply_unknown_method(const Message *request);
/* The success of a call that returns a string. */
GBytes *reply_text(const Message *request, const char *text);
/* The success of a call that affected the list of `objects`, which is NULL if it returns none. */
GBytes *reply_success(const Message *request, const Value *objects);

/* The exception in a reply, or NULL. Its `id` tells which of the declared ones it is, or is 0. */
const Value *reply_exception(const Message *reply);
/* FALSE for an exception, and for what is no reply at all. */
gboolean reply_is_result(skep_bytes reply);
gboolean reply_lacks_method(const Message *reply);
