/* The engine's clock, and the questions about its state that every part asks. */
#include "engine/core.h"

#include <string.h>

guint64 engine_now(const Engine *engine)
{
    return engine->runtime.host.now_ms(engine->runtime.host.context);
}

void engine_wake_by(Engine *engine, guint64 time_ms)
{
    time_ms = MAX(time_ms, 1);
    if (engine->wake_ms != 0 && engine->wake_ms <= time_ms)
        return;
    engine->wake_ms = time_ms;
    engine->runtime.host.wake_at(engine->runtime.host.context, time_ms);
}

void engine_wake_soon(Engine *engine)
{
    engine_wake_by(engine, engine_now(engine) + TICK_MS);
}

gboolean engine_is_due(Engine *engine, guint64 time_ms)
{
    if (engine_now(engine) >= time_ms)
        return TRUE;
    engine_wake_by(engine, time_ms);
    return FALSE;
}

gboolean engine_is_own_zone(const Engine *engine, const char *zone)
{
    return strcmp(engine->runtime.host.zone, zone) == 0;
}

gboolean engine_is_current(const Engine *engine)
{
    return engine->has_joined && !engine->is_paused &&
           engine->replicated->last.position >= engine->head;
}

const char *engine_find_absence(Engine *engine, const char *zone, guint64 deadline_ms)
{
    const Member *member = g_tree_lookup(engine->replicated->members, zone);
    if (member != NULL && member->evicted)
        return "was evicted";
    return engine_is_due(engine, deadline_ms) && engine_is_current(engine)
               ? "did not answer in time"
               : NULL;
}

gboolean engine_may_work(const Engine *engine)
{
    return engine->halt_reason == NULL && engine->unproven.position == 0 &&
           !engine->may_be_outdated && !engine->is_reading_again;
}

const char *engine_refusal_reason(const Engine *engine)
{
    return engine->halt_reason ?: engine->stale_reason;
}

void engine_read_on(Engine *engine)
{
    engine->runtime.host.read_from(engine->runtime.host.context,
                                   MAX(engine->replicated->last.position, 1));
}

void engine_put_identity(Engine *engine, guint64 generation, RecordBatch *batch)
{
    const StateIdentity *identity = &engine->identity;
    const skep_host *host = &engine->runtime.host;
    g_tree_insert(identity->incarnations, number_new(host->incarnation), number_new(generation));
    batch_put_identity(batch, host, identity->first_incarnation, identity->incarnations);
}

void engine_halt(Engine *engine, const char *format, ...)
{
    if (engine->halt_reason != NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    engine->halt_reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    runtime_log(&engine->runtime, SKEP_LOG_ERROR, "zone %s has halted: %s",
                engine->runtime.host.zone, engine->halt_reason);
    engine->runtime.host.pause(engine->runtime.host.context);
    engine_wake_by(engine, engine_now(engine));
}

void engine_note_made(Engine *engine, Note note)
{
    if (engine->follower_hooks != NULL)
        engine->follower_hooks->on_made(engine, note);
}
