/*
 * The engine's entry points, whose contracts are in include/skep.h. This folder puts one zone
 * together from engine/ and repair/, and answers the host's commands. engine/core.h lists the
 * parts.
 */
#pragma once

#include "base/base.h"

/* `host` and `options` are of this release's size. */
skep_engine *engine_new(const skep_host *host, const skep_engine_options *options, GError **error);
void engine_free(skep_engine *engine);

void engine_write(skep_engine *engine, const skep_session *session, skep_bytes request,
                  skep_result_fn done, void *argument);
void engine_command(skep_engine *engine, const char *command, const char *arguments,
                    skep_result_fn done, void *argument);

void engine_proposed(skep_engine *engine, uint64_t id, skep_status outcome);
void engine_deliver(skep_engine *engine, uint64_t position, skep_bytes entry, uint64_t head);
void engine_compacted(skep_engine *engine, skep_bytes snapshot);
void engine_tick(skep_engine *engine);

void task_run(skep_task *task);
void engine_task_done(skep_engine *engine, skep_task *task);
