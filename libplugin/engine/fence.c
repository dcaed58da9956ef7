/* Saves each generation, tells it to the order, and holds back the jobs that need that. */
#include "engine/fence.h"

#include "engine/outbox.h"

/* The delays let a progress report carry the generation, which spares an entry. */
enum { SAVE_DELAY_MS = 100, TELL_DELAY_MS = 300, RETRY_MS = 1000 };

/* The names that the work of one generation has touched. */
typedef struct {
    Scope *displaced; /* Changes dropped or moved them. Only other changes may go on there. */
    Scope *rewritten; /* Work set them back, as a replay of it would again. */
} GenerationWork;

/* A closed generation is saved, and then told to the order in an entry. */
typedef enum { FENCE_TOLD, FENCE_UNSAVED, FENCE_SAVING, FENCE_SAVED, FENCE_TELLING } Phase;

struct Fence {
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
    struct Fence *fence = (struct Fence *)task;
    fence->is_saved = batch_save(fence->batch, fence->host, NULL);
}

static void finish_saving(Engine *engine, skep_task *task)
{
    struct Fence *fence = (struct Fence *)task;
    engine->identity.generation += fence->is_saved ? 1 : 0;
    fence->phase = fence->is_saved ? FENCE_SAVED : FENCE_UNSAVED;
    fence->phase_ms = engine_now(engine) + (fence->is_saved ? TELL_DELAY_MS : RETRY_MS);
}

struct Fence *fence_new(void)
{
    struct Fence *fence = g_new(struct Fence, 1);
    *fence = (struct Fence){.task = {save_generation, finish_saving},
                            .batch = batch_new(),
                            .replay_guard = replay_guard_new(),
                            .open = generation_work_new(),
                            .closed = generation_work_new()};
    return fence;
}

void fence_free(struct Fence *fence)
{
    g_tree_unref(fence->batch);
    replay_guard_free(fence->replay_guard);
    generation_work_clear(&fence->open);
    generation_work_clear(&fence->closed);
    g_free(fence);
}

ReplayGuard *fence_replay_guard(const Engine *engine)
{
    return engine->fence->replay_guard;
}

void fence_await(Engine *engine)
{
    if (!engine->fence->is_awaited)
        engine_wake_by(engine, engine_now(engine));
    engine->fence->is_awaited = TRUE;
}

static void end_waiting(Engine *engine)
{
    if (engine->fence->is_awaited)
        engine_wake_by(engine, engine_now(engine));
    engine->fence->is_awaited = FALSE;
}

static gboolean conflicts_with(const GenerationWork *work, Scope *scope, gboolean is_change)
{
    return scope_conflicts(scope, work->rewritten) ||
           (!is_change && scope_conflicts(scope, work->displaced));
}

gboolean fence_holds(Engine *engine, Scope *scope, gboolean is_change)
{
    const struct Fence *fence = engine->fence;
    if (!conflicts_with(&fence->open, scope, is_change) &&
        !conflicts_with(&fence->closed, scope, is_change))
        return FALSE;
    fence_await(engine);
    return TRUE;
}

void fence_on_applied(Engine *engine, Scope *scope, gboolean displaces)
{
    struct Fence *fence = engine->fence;
    if (displaces)
        scope_add_all(fence->open.displaced, scope);
    if (fence->close_ms == 0)
        fence->close_ms = engine_now(engine) + SAVE_DELAY_MS;
}

void fence_on_rewritten(Engine *engine, Scope *scope, const GPtrArray *in_doubt)
{
    scope_add_all(engine->fence->open.rewritten, scope);
    FOR_EACH (const InDoubtRecord, record, in_doubt)
        scope_add_all(engine->fence->open.rewritten, record->scope);
    fence_on_applied(engine, scope, FALSE);
}

void fence_on_told(Engine *engine, guint64 generation)
{
    struct Fence *fence = engine->fence;
    if (fence->phase < FENCE_SAVED || generation < engine->identity.generation)
        return;
    fence->phase = FENCE_TOLD;
    g_tree_remove_all(fence->closed.displaced);
    g_tree_remove_all(fence->closed.rewritten);
    replay_guard_forget_closed(fence->replay_guard);
    if (fence->close_ms != 0)
        engine_wake_by(engine, fence->close_ms);
    end_waiting(engine);
}

static void close_generation(struct Fence *fence)
{
    GenerationWork empty = fence->closed;
    fence->closed = fence->open;
    fence->open = empty;
    replay_guard_close(fence->replay_guard);
    fence->phase = FENCE_UNSAVED;
    fence->close_ms = fence->phase_ms = 0;
}

static void start_saving(Engine *engine)
{
    struct Fence *fence = engine->fence;
    fence->phase = FENCE_SAVING;
    fence->host = &engine->runtime.host;
    engine_put_identity(engine, engine->identity.generation + 1, fence->batch);
    fence->host->run(fence->host->context, &fence->task);
}

void fence_pump(Engine *engine)
{
    struct Fence *fence = engine->fence;
    if (engine->halt_reason != NULL)
        return;
    if (fence->phase == FENCE_TOLD && fence->close_ms == 0)
        end_waiting(engine);
    else if (fence->phase == FENCE_TOLD &&
             (fence->is_awaited || engine_is_due(engine, fence->close_ms)))
        close_generation(fence);
    if (fence->phase == FENCE_UNSAVED && engine_is_due(engine, fence->phase_ms))
        start_saving(engine);
    if (fence->phase == FENCE_SAVED &&
        (fence->is_awaited || engine_is_due(engine, fence->phase_ms))) {
        fence->phase = FENCE_TELLING;
        outbox_propose_nothing(engine);
    }
}
