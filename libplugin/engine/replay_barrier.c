/* Saves each generation, tells it to the order, and holds back the jobs that need that. */
#include "engine/replay_barrier.h"

#include "engine/outbox.h"

/* The delays let a progress report carry the generation, which spares an entry. */
enum { SAVE_DELAY_MS = 100, TELL_DELAY_MS = 300, RETRY_MS = 1000 };

/* The names that the work of one generation has touched. */
typedef struct {
    Scope *displaced; /* Changes dropped or moved them. Only other changes may go on there. */
    Scope *rewritten; /* Work set them back, as a replay of it would again. */
} GenerationWork;

/* A closed generation is saved, and then told to the order in an entry. */
typedef enum {
    BARRIER_TOLD,
    BARRIER_UNSAVED,
    BARRIER_SAVING,
    BARRIER_SAVED,
    BARRIER_TELLING
} Phase;

struct ReplayBarrier {
    skep_task task;
    const skep_host *host;
    RecordBatch *batch;
    gboolean is_saved; /* By the task. */

    ReplayGuard *replay_guard;
    GenerationWork open, closed;
    guint64 close_ms; /* When the open generation closes, or 0 while it has no work. */
    Phase phase;      /* Of the closed generation. */
    guint64 phase_ms; /* When its next step is due. */
    gboolean is_awaited;
};

static GenerationWork generation_work_new(void)
{
    return (GenerationWork){scope_new(), scope_new()};
}

static void generation_work_clear(GenerationWork *work)
{
    g_tree_unref(work->displaced);
    g_tree_unref(work->rewritten);
}

static void save_generation(skep_task *task)
{
    struct ReplayBarrier *barrier = (struct ReplayBarrier *)task;
    barrier->is_saved = batch_save(barrier->batch, barrier->host, NULL);
}

static void finish_saving(Engine *engine, skep_task *task)
{
    struct ReplayBarrier *barrier = (struct ReplayBarrier *)task;
    engine->identity.generation += barrier->is_saved ? 1 : 0;
    barrier->phase = barrier->is_saved ? BARRIER_SAVED : BARRIER_UNSAVED;
    barrier->phase_ms = engine_now(engine) + (barrier->is_saved ? TELL_DELAY_MS : RETRY_MS);
}

struct ReplayBarrier *barrier_new(void)
{
    struct ReplayBarrier *barrier = g_new(struct ReplayBarrier, 1);
    *barrier = (struct ReplayBarrier){.task = {save_generation, finish_saving},
                                      .batch = batch_new(),
                                      .replay_guard = replay_guard_new(),
                                      .open = generation_work_new(),
                                      .closed = generation_work_new()};
    return barrier;
}

void barrier_free(struct ReplayBarrier *barrier)
{
    g_tree_unref(barrier->batch);
    replay_guard_free(barrier->replay_guard);
    generation_work_clear(&barrier->open);
    generation_work_clear(&barrier->closed);
    g_free(barrier);
}

ReplayGuard *barrier_replay_guard(const Engine *engine)
{
    return engine->barrier->replay_guard;
}

void barrier_await(Engine *engine)
{
    if (!engine->barrier->is_awaited)
        engine_wake_by(engine, engine_now(engine));
    engine->barrier->is_awaited = TRUE;
}

static void end_waiting(Engine *engine)
{
    if (engine->barrier->is_awaited)
        engine_wake_by(engine, engine_now(engine));
    engine->barrier->is_awaited = FALSE;
}

static gboolean conflicts_with(const GenerationWork *work, Scope *scope, gboolean is_change)
{
    return scope_conflicts(scope, work->rewritten) ||
           (!is_change && scope_conflicts(scope, work->displaced));
}

gboolean barrier_holds(Engine *engine, Scope *scope, gboolean is_change)
{
    const struct ReplayBarrier *barrier = engine->barrier;
    if (!conflicts_with(&barrier->open, scope, is_change) &&
        !conflicts_with(&barrier->closed, scope, is_change))
        return FALSE;
    barrier_await(engine);
    return TRUE;
}

void barrier_on_applied(Engine *engine, Scope *scope, gboolean removes_folders)
{
    struct ReplayBarrier *barrier = engine->barrier;
    if (removes_folders)
        scope_add_all(barrier->open.displaced, scope);
    if (barrier->close_ms == 0)
        barrier->close_ms = engine_now(engine) + SAVE_DELAY_MS;
}

void barrier_on_rewritten(Engine *engine, Scope *scope, const GPtrArray *in_doubt)
{
    scope_add_all(engine->barrier->open.rewritten, scope);
    FOR_EACH (const InDoubtRecord, record, in_doubt)
        scope_add_all(engine->barrier->open.rewritten, record->scope);
    barrier_on_applied(engine, scope, FALSE);
}

void barrier_on_told(Engine *engine, guint64 generation)
{
    struct ReplayBarrier *barrier = engine->barrier;
    if (barrier->phase < BARRIER_SAVED || generation < engine->identity.generation)
        return;
    barrier->phase = BARRIER_TOLD;
    g_tree_remove_all(barrier->closed.displaced);
    g_tree_remove_all(barrier->closed.rewritten);
    replay_guard_forget_closed(barrier->replay_guard);
    if (barrier->close_ms != 0)
        engine_wake_by(engine, barrier->close_ms);
    end_waiting(engine);
}

static void close_generation(struct ReplayBarrier *barrier)
{
    GenerationWork empty = barrier->closed;
    barrier->closed = barrier->open;
    barrier->open = empty;
    replay_guard_close(barrier->replay_guard);
    barrier->phase = BARRIER_UNSAVED;
    barrier->close_ms = barrier->phase_ms = 0;
}

static void start_saving(Engine *engine)
{
    struct ReplayBarrier *barrier = engine->barrier;
    barrier->phase = BARRIER_SAVING;
    barrier->host = &engine->runtime.host;
    engine_put_identity(engine, engine->identity.generation + 1, barrier->batch);
    barrier->host->run(barrier->host->context, &barrier->task);
}

void barrier_pump(Engine *engine)
{
    struct ReplayBarrier *barrier = engine->barrier;
    if (engine->halt_reason != NULL)
        return;
    if (barrier->phase == BARRIER_TOLD && barrier->close_ms == 0)
        end_waiting(engine);
    else if (barrier->phase == BARRIER_TOLD &&
             (barrier->is_awaited || engine_is_due(engine, barrier->close_ms)))
        close_generation(barrier);
    if (barrier->phase == BARRIER_UNSAVED && engine_is_due(engine, barrier->phase_ms))
        start_saving(engine);
    if (barrier->phase == BARRIER_SAVED &&
        (barrier->is_awaited || engine_is_due(engine, barrier->phase_ms))) {
        barrier->phase = BARRIER_TELLING;
        outbox_propose_nothing(engine);
    }
}
