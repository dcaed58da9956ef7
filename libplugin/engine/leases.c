/* Remembers which tables the zone has just written, and keeps and ends the leases on them. */
#include "engine/leases.h"

#include "engine/claims.h"
#include "engine/outbox.h"

enum {
    MAX_TABLES = 256,
    IDLE_TIMES_PER_LEASE = 3, /* So an unused lease ends before it would have to be renewed. */
    IDLE_TIMES_WHEN_WANTED = 10,
};

/* A table that the zone has lately written. */
typedef struct {
    guint64 written_ms;      /* Or 0, if another zone has claimed it since. */
    guint64 barred_until_ms; /* A lease only delays a table that others want. */
    guint64 ticket;          /* Of the entry that is to open a lease, or 0. */
    guint64 lease;           /* The position of the unused one, or 0. */
} Use;

struct Leases {
    GTree *uses;   /* By the table's name in a scope. */
    GTree *unused; /* Use by lease. */
    guint64 next_purge_ms;
};

struct Leases *leases_new(void)
{
    struct Leases *leases = g_new(struct Leases, 1);
    *leases = (struct Leases){g_tree_new_full(compare_strings, NULL, g_free, g_free),
                              .unused = number_tree_new(NULL)};
    return leases;
}

void leases_free(struct Leases *leases)
{
    g_tree_unref(leases->unused);
    g_tree_unref(leases->uses);
    g_free(leases);
}

static guint64 idle_ms(const Engine *engine)
{
    return engine->runtime.options.claim_lease_ms / IDLE_TIMES_PER_LEASE;
}

static gboolean is_recent(const Engine *engine, const Use *use)
{
    return use->written_ms != 0 && engine_now(engine) < use->written_ms + idle_ms(engine);
}

static Use *find_use(const Engine *engine, Scope *scope)
{
    const char *name = scope_sole_table(scope);
    return name != NULL ? g_tree_lookup(engine->leases->uses, name) : NULL;
}

static void forget_old_uses(Engine *engine)
{
    struct Leases *leases = engine->leases;
    guint64 now = engine_now(engine);
    if (now < leases->next_purge_ms)
        return;
    leases->next_purge_ms = now + TICK_MS;
    g_autoptr(GPtrArray) old = g_ptr_array_new();
    FOR_EACH_NODE (node, leases->uses) {
        const Use *use = g_tree_node_value(node);
        if (use->lease == 0 && !is_recent(engine, use) && now >= use->barred_until_ms)
            g_ptr_array_add(old, g_tree_node_key(node));
    }
    FOR_EACH (const char, name, old)
        g_tree_remove(leases->uses, name);
}

gboolean leases_is_worthwhile(Engine *engine, guint64 position)
{
    const Claim *claim = g_tree_lookup(engine->replicated->claims, &position);
    if (claim == NULL || scope_sole_table(claim->scope) == NULL)
        return FALSE;
    forget_old_uses(engine);
    Use *use = find_use(engine, claim->scope);
    if (use == NULL && g_tree_nnodes(engine->leases->uses) >= MAX_TABLES)
        return FALSE;
    if (use == NULL)
        g_tree_insert(engine->leases->uses, g_strdup(scope_sole_table(claim->scope)),
                      use = g_new0(Use, 1));
    gboolean follows_another = is_recent(engine, use);
    use->written_ms = engine_now(engine);
    return follows_another && use->written_ms >= use->barred_until_ms &&
           !lock_is_awaited(claim->lock);
}

void leases_on_asked(Engine *engine, Scope *scope, guint64 ticket)
{
    find_use(engine, scope)->ticket = ticket;
}

void leases_on_claim_made(Engine *engine, const Claim *claim)
{
    if (engine_is_own_zone(engine, claim->zone))
        return;
    FOR_EACH_NODE (node, claim->scope) {
        Use *use = g_tree_lookup(engine->leases->uses, g_tree_node_key(node));
        if (use != NULL)
            use->written_ms = 0;
    }
}

gboolean leases_on_claim_granted(Engine *engine, const Claim *claim)
{
    Use *use = claim_is_lease(claim) ? find_use(engine, claim->scope) : NULL;
    if (use == NULL || use->ticket != claim->ticket ||
        claim->incarnation != engine->runtime.host.incarnation)
        return FALSE;
    use->ticket = 0;
    use->lease = claim->position;
    g_tree_insert(engine->leases->unused, number_new(use->lease), use);
    return TRUE;
}

gboolean leases_has(const Engine *engine, guint64 position)
{
    return g_tree_lookup(engine->leases->unused, &position) != NULL;
}

/* No safety rests on the time: under a lease that has expired, a change is not agreed. */
static const Claim *find_usable(const Engine *engine, const Use *use)
{
    const Claim *lease = g_tree_lookup(engine->replicated->claims, &use->lease);
    return lease != NULL && is_recent(engine, use) && !lock_is_awaited(lease->lock) &&
                   lease->rules->version == engine->replicated->rules->version &&
                   !outbox_is_failing(engine)
               ? lease
               : NULL;
}

const Claim *leases_find(const Engine *engine, Scope *scope)
{
    const Use *use = find_use(engine, scope);
    return use != NULL ? find_usable(engine, use) : NULL;
}

static void let_go(Engine *engine, Use *use)
{
    g_tree_remove(engine->leases->unused, &use->lease);
    use->lease = 0;
}

void leases_hand_over(Engine *engine, const Claim *lease)
{
    let_go(engine, find_use(engine, lease->scope));
}

static void end_lease(Engine *engine, Use *use)
{
    claims_end(engine, use->lease, NULL);
    let_go(engine, use);
}

void leases_make_way(Engine *engine, Scope *scope)
{
    FOR_EACH_NODE (node, scope) {
        Use *use = g_tree_lookup(engine->leases->uses, g_tree_node_key(node));
        if (use != NULL && use->lease != 0)
            end_lease(engine, use);
    }
}

void leases_end_all(Engine *engine)
{
    FOR_EACH_NODE (node, engine->leases->uses) {
        Use *use = g_tree_node_value(node);
        use->ticket = 0;
        if (use->lease != 0)
            end_lease(engine, use);
    }
}

void leases_pump(Engine *engine)
{
    if (g_tree_nnodes(engine->leases->unused) == 0)
        return;
    g_autoptr(GPtrArray) unused = tree_values(engine->leases->unused);
    FOR_EACH (Use, use, unused) {
        if (find_usable(engine, use) != NULL)
            continue;
        const Claim *lease = g_tree_lookup(engine->replicated->claims, &use->lease);
        if (lease != NULL && lock_is_awaited(lease->lock))
            use->barred_until_ms = engine_now(engine) + IDLE_TIMES_WHEN_WANTED * idle_ms(engine);
        end_lease(engine, use);
    }
}
