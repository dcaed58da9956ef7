/* The event loop, on a GLib main context. */
#include "host/base/loop.h"

struct Loop {
    GMainContext *context;
    GAsyncQueue *posted;
    GSource *alarm;
    GError *failure;
};

typedef struct {
    LoopFn function;
    void *argument;
} Posted;

static gboolean dispatch_alarm(GSource *source, GSourceFunc function, void *argument)
{
    g_source_set_ready_time(source, -1);
    ((LoopFn)(void (*)(void))function)(argument);
    return G_SOURCE_CONTINUE;
}

GSource *loop_add_alarm(Loop *loop, LoopFn function, void *argument)
{
    static const GSourceFuncs functions = {.dispatch = dispatch_alarm};
    GSource *source = g_source_new((GSourceFuncs *)&functions, sizeof(GSource));
    return loop_add(loop, source, G_SOURCE_FUNC(function), argument);
}

GSource *loop_add(Loop *loop, GSource *source, GSourceFunc function, void *argument)
{
    g_source_set_callback(source, function, argument, NULL);
    g_source_attach(source, loop->context);
    return source;
}

void source_clear(GSource **source)
{
    if (*source != NULL)
        g_source_destroy(*source);
    g_clear_pointer(source, g_source_unref);
}

/* Leaves what is posted meanwhile to the next turn, so that sockets are not starved. */
static void run_posted(void *argument)
{
    Loop *loop = argument;
    for (int count = g_async_queue_length(loop->posted); count > 0; count--) {
        g_autofree Posted *call = g_async_queue_pop(loop->posted);
        call->function(call->argument);
    }
}

Loop *loop_new(void)
{
    Loop *loop = g_new0(Loop, 1);
    loop->context = g_main_context_new();
    loop->posted = g_async_queue_new();
    loop->alarm = loop_add_alarm(loop, run_posted, loop);
    return loop;
}

void loop_free(Loop *loop)
{
    loop_flush(loop);
    source_clear(&loop->alarm);
    g_async_queue_unref(loop->posted);
    g_main_context_unref(loop->context);
    g_clear_error(&loop->failure);
    g_free(loop);
}

void loop_post(Loop *loop, LoopFn function, void *argument)
{
    g_async_queue_push(loop->posted, g_memdup2(&(Posted){function, argument}, sizeof(Posted)));
    g_source_set_ready_time(loop->alarm, 0);
}

void loop_flush(Loop *loop)
{
    while (g_async_queue_length(loop->posted) > 0)
        run_posted(loop);
}

void loop_turn(Loop *loop)
{
    g_main_context_iteration(loop->context, TRUE);
}

void loop_fail(Loop *loop, const GError *error)
{
    GError *copy = g_error_copy(error);
    if (!g_atomic_pointer_compare_and_exchange(&loop->failure, NULL, copy))
        g_error_free(copy);
    g_main_context_wakeup(loop->context);
}

const GError *loop_failure(Loop *loop)
{
    return g_atomic_pointer_get(&loop->failure);
}
