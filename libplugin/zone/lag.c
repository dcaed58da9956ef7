/* Records when changes arrived, as spans of time that widen with age. */
#include "zone/lag.h"

/* Spans widen with the oldest one's age, so a zone that is away for a year costs some thousands. */
enum { SHORTEST_SPAN_MS = 500, SPANS_PER_AGE = 256 };

typedef struct {
    guint64 began_ms;
    guint64 changes; /* The replicated state's count at its end. */
} Span;

#define SPAN(spans, index) (&g_array_index(spans, Span, index))

GArray *lag_times_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Span));
}

static guint find_span_after(const GArray *spans, guint64 applied)
{
    guint index = 0;
    while (index < spans->len && SPAN(spans, index)->changes <= applied)
        index++;
    return index;
}

static guint64 applied_everywhere(const ReplicatedState *replicated)
{
    guint64 applied = replicated->changes;
    FOR_EACH_NODE (node, replicated->members) {
        const Member *member = g_tree_node_value(node);
        if (!member->evicted)
            applied = MIN(applied, member->applied);
    }
    return applied;
}

void lag_pump(Engine *engine)
{
    GArray *spans = engine->lag_times;
    Span *last = spans->len > 0 ? SPAN(spans, spans->len - 1) : NULL;
    if (last != NULL && last->changes == engine->replicated->changes)
        return;
    guint64 now = engine_now(engine);
    if (last != NULL && now - last->began_ms < SHORTEST_SPAN_MS) {
        last->changes = engine->replicated->changes;
        return;
    }
    g_array_remove_range(spans, 0, find_span_after(spans, applied_everywhere(engine->replicated)));
    if (spans->len > 0 && now - SPAN(spans, spans->len - 1)->began_ms <
                              (now - SPAN(spans, 0)->began_ms) / SPANS_PER_AGE)
        SPAN(spans, spans->len - 1)->changes = engine->replicated->changes;
    else
        g_array_append_vals(spans, &(Span){now, engine->replicated->changes}, 1);
}

guint64 lag_age_ms(const Engine *engine, guint64 applied)
{
    const GArray *spans = engine->lag_times;
    guint index = find_span_after(spans, applied);
    return index < spans->len ? engine_now(engine) - SPAN(spans, index)->began_ms : 0;
}
