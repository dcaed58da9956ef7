/* Finds a write, moves it from phase to phase, and gives its client the answer. */
#include "engine/open_write.h"

#include "classify/reply.h"
#include "engine/claims.h"
#include "engine/outbox.h"

Write *write_of(const Engine *engine, guint64 claim)
{
    return g_tree_lookup(engine->writes->by_claim, &claim);
}

void write_enter(Engine *engine, Write *write, Phase phase, guint64 allowed_ms)
{
    write->phase = phase;
    write->phase_deadline_ms = engine_now(engine) + allowed_ms;
    engine_wake_soon(engine);
}

void write_close(Engine *engine, Write *write)
{
    if (write->join_key != NULL)
        g_hash_table_remove(engine->writes->joinable, write->join_key);
    g_clear_pointer(&write->join_key, g_free);
    g_clear_pointer(&write->adds, joined_adds_free);
}

void write_detach(Engine *engine, Write *write)
{
    outbox_abandon(engine, write->ticket);
    g_tree_remove(engine->writes->by_ticket, &write->ticket);
    g_tree_remove(engine->writes->by_claim, &write->claim);
    write->ticket = write->claim = 0;
}

static void write_free(Write *write)
{
    submission_unref(write->submission);
    g_array_unref(write->waiters);
    g_ptr_array_unref(write->followers);
    g_tree_unref(write->scope);
    g_bytes_unref(write->reply);
    g_free(write);
}

void write_answer(Engine *engine, Write *write, skep_status status, GBytes *message)
{
    write_detach(engine, write);
    write_close(engine, write);
    g_tree_remove(engine->writes->leaders, &write->number);
    g_tree_remove(engine->writes->by_id, &write->id);
    if (status == SKEP_OK || status == SKEP_UNKNOWN)
        outcomes_add(engine->writes->outcomes, (Outcome){write->id, status, .answer = message});
    for (guint i = 0; i < write->waiters->len; i++) {
        const Waiter *waiter = &g_array_index(write->waiters, Waiter, i);
        waiter->done(waiter->argument, status, bytes_view(message));
    }
    write_free(write);
}

GBytes *write_error_message(const Message *request, skep_status status, const char *why)
{
    g_autofree char *text =
        g_strconcat(status == SKEP_UNKNOWN ? "Skep: the outcome of the write is unknown: "
                                           : "Skep: the write failed and changed nothing: ",
                    why, NULL);
    return reply_error(request, text);
}

void write_answer_error(Engine *engine, Write *write, skep_status status, Cause cause,
                        const char *why)
{
    FOR_EACH (Write, follower, write->followers)
        write_answer_error(engine, follower, status, cause, why);
    if (status != SKEP_CONFLICT && (write->may_be_inherited || write->submission->first_try != 0 ||
                                    outcomes_find(engine->writes->outcomes, write->id) != NULL))
        status = SKEP_UNKNOWN;
    runtime_log_write(&engine->runtime, SKEP_LOG_WARNING, write->claim, "%s %s: %s",
                      write->submission->request->message->method,
                      status == SKEP_UNKNOWN ? "has an unknown outcome" : "failed", why);
    g_autoptr(GString) text = g_string_new(why);
    if (write->claim != 0)
        g_string_append_printf(text, " (write %" G_GUINT64_FORMAT ")", write->claim);
    if (cause == TRANSIENT)
        g_string_append(text, SKEP_TRANSIENT_SUFFIX);
    g_autoptr(GBytes) message =
        write_error_message(write->submission->request->message, status, text->str);
    write_answer(engine, write, status, message);
}

void write_give_up(Engine *engine, Write *write, Cause cause, const char *why)
{
    claims_end(engine, write->claim, NULL);
    write_answer_error(engine, write, SKEP_UNAVAILABLE, cause, why);
}
