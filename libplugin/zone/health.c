/* Probes the metastore at intervals, and records which proxies are linked. */
#include "zone/health.h"

#include "engine/heartbeats.h"
#include "engine/jobs.h"

enum { TIMEOUT_INTERVALS = 3 };

struct Health {
    skep_task probe; /* It is not a background job, because those queue behind each other. */
    const Runtime *runtime;
    gboolean is_answered; /* Set by the probe. */

    gboolean is_probing;
    guint64 next_ms, deadline_ms;
    gboolean is_known, is_down;
    gboolean was_unreachable; /* The engine's own finding, when the last probe began. */
    json_t *linked;           /* The linked proxies' states by name, or NULL. */
};

struct Health *health_new(void)
{
    return g_new0(struct Health, 1);
}

void health_free(struct Health *health)
{
    json_decref(health->linked);
    g_free(health);
}

static guint64 timeout_ms(const Runtime *runtime)
{
    return MIN(runtime->options.heartbeat_ms * TIMEOUT_INTERVALS, runtime->options.read_timeout_ms);
}

/* This call reaches the metastore's database, needs no privilege, and has a short answer. */
static void read_metastore(skep_task *task)
{
    struct Health *health = (struct Health *)task;
    const Runtime *runtime = health->runtime;
    g_auto(Metastore) metastore = metastore_open(runtime->host.connector, &runtime->options);
    metastore.read_timeout_ms = (guint32)timeout_ms(runtime);
    health->is_answered = metastore_ping(&metastore);
}

static void conclude(Engine *engine, gboolean is_down)
{
    struct Health *health = engine->health;
    if (!health->is_known || health->is_down != is_down)
        heartbeats_hurry(engine);
    health->is_known = TRUE;
    health->is_down = is_down;
}

static void finish_probe(Engine *engine, skep_task *task)
{
    engine->health->is_probing = FALSE;
    conclude(engine, !((struct Health *)task)->is_answered);
}

static void start_probe(Engine *engine, guint64 now)
{
    struct Health *health = engine->health;
    health->probe = (skep_task){read_metastore, finish_probe};
    health->runtime = &engine->runtime;
    health->is_probing = TRUE;
    health->was_unreachable = engine->is_unreachable;
    health->next_ms = now + engine->runtime.options.heartbeat_ms;
    health->deadline_ms = now + timeout_ms(&engine->runtime);
    engine->runtime.host.run(engine->runtime.host.context, &health->probe);
}

void health_pump(Engine *engine)
{
    const struct Health *health = engine->health;
    if (engine->runtime.host.exchange_heartbeats == NULL)
        return;
    guint64 now = engine_now(engine);
    if (!health->is_probing &&
        (now >= health->next_ms || health->was_unreachable != engine->is_unreachable))
        start_probe(engine, now);
    /* Connecting and logging in, at each of several addresses, can outlast the call's timeout. */
    if (health->is_probing && now >= health->deadline_ms)
        conclude(engine, TRUE);
    else
        engine_wake_by(engine, health->is_probing ? health->deadline_ms : health->next_ms);
}

static gboolean set_states(json_t *states, const json_t *arguments, const char *list,
                           const char *state, GError **error)
{
    gboolean is_valid = json_is_array(json_object_get(arguments, list));
    FOR_EACH_ITEM (name, json_object_get(arguments, list))
        is_valid &= json_object_set_new(states, json_string_value(name), json_string(state)) == 0;
    return is_valid || error_set(error, SKEP_INVALID, "%s: expected a list of text", list);
}

json_t *run_proxies_linked(Engine *engine, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) states = json_object();
    if (!set_states(states, arguments, "names", "alive", error) ||
        (json_object_get(arguments, "refusing") != NULL &&
         !set_states(states, arguments, "refusing", "refusing", error)))
        return NULL;
    if (!json_equal(states, engine->health->linked))
        heartbeats_hurry(engine);
    json_decref(engine->health->linked);
    engine->health->linked = g_steal_pointer(&states);
    return json_object();
}

gboolean health_knows_metastore(const Engine *engine)
{
    return engine->health->is_known || engine->is_unreachable;
}

/* What the last job found is worth reporting only while the zone is still trying. */
gboolean health_metastore_is_down(const Engine *engine)
{
    const struct Health *health = engine->health;
    return health->is_down ||
           (engine->is_unreachable && (!health->is_known || jobs_backlog_count(engine) > 0));
}

json_t *health_describe_proxies(const Engine *engine)
{
    json_t *proxies = json_object();
    const Member *member = g_tree_lookup(engine->replicated->members, engine->runtime.host.zone);
    if (engine->health->linked == NULL || member == NULL)
        return proxies;
    FOR_EACH_NODE (node, member->proxies)
        json_object_set_new(proxies, g_tree_node_key(node), json_string("silent"));
    json_object_update(proxies, engine->health->linked);
    return proxies;
}
