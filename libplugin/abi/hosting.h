/* The ABI's functions that take a host's structs, which may be of another release's size. */
#pragma once

#include "base/base.h"

skep_status abi_engine_new(const skep_host *host, const skep_engine_options *options,
                           skep_engine **engine, char **error);
void abi_engine_write(skep_engine *engine, const skep_session *session, skep_bytes request,
                      skep_result_fn done, void *argument);
/* `given` may be NULL. What it leaves unset gets its default. */
gboolean abi_read_options(skep_engine_options *options, const skep_engine_options *given,
                          GError **error);
