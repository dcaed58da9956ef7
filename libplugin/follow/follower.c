/* Creates the follower, tells it of the zone's changes and writes, and saves how far it has got. */
#include "follow/follower.h"

#include "apply/marks.h"
#include "engine/background_jobs.h"
#include "engine/checkpoint.h"
#include "engine/writes.h"
#include "follow/adoption.h"
#include "follow/catalog_scan.h"
#include "follow/polling.h"
#include "follow/table_events.h"
#include "work/write_set.h"

/* Of what is saved with the agreed catalog. */
enum { SAVED_CURSOR = 1, SAVED_ADOPTED_RULES, SAVED_TABLE_EVENTS, SAVED_HAS_DIRECT_WRITERS };
enum { SAVE_MS = 1000 };

/* ---- The zone's changes and writes ---- */

static void take_note(Engine *engine, Note note, gboolean has_events)
{
    Follower *follower = engine->follower;
    if (engine->stale_reason != NULL)
        return;
    g_autoptr(Change) change = agreed_note(engine->runtime.agreed, note);
    if (note.kind != NOTE_AGREED)
        return;
    FOR_EACH (const Step, step, change) {
        if (step->after.key == NULL)
            g_free(marks_clear_within(follower->held, step->before.key));
        else
            g_tree_remove(follower->held, step->after.key);
    }
    if (follower->log.state == LOG_OFF)
        return;
    table_events_on_made(engine, change, has_events && engine->has_joined);
    if (has_events && engine->has_joined)
        watches_expect(engine, change);
}

static void on_made(Engine *engine, Note note)
{
    take_note(engine, note, TRUE);
}

void follower_on_claim_ended(Engine *engine, const Claim *claim, GBytes *change)
{
    if (engine->follower == NULL || change == NULL || !engine_is_own_zone(engine, claim->zone) ||
        value_field(claim->terms, CLAIM_TASK) != NULL)
        return;
    gboolean is_found = claim_is_of_follower(claim);
    engine->follower->has_direct_writers |= is_found;
    engine->follower->published += is_found && engine->has_joined ? 1 : 0;
    take_note(engine,
              (Note){NOTE_AGREED, change, claim->scope, claim->rules, claim->zone,
                     .position = claim->position},
              !is_found);
}

/* A table that a direct client has only just made, renamed or dropped must be published first. */
static gboolean must_check(Engine *engine, const Key *holder, gboolean is_expected)
{
    if (!follower_covers(engine, holder) ||
        g_tree_lookup_node(engine->follower->left_out, holder) != NULL)
        return FALSE;
    guint flags = agreed_flags(engine->runtime.agreed, holder);
    if (holder->kind == SKEP_OBJECT_TABLE && table_events_block(engine, holder))
        return TRUE;
    return flags != 0 ? !is_expected || (flags & HOLDER_IS_CHECKED) == 0
                      : is_expected && adoption_covers(engine, holder);
}

static gboolean awaits(Engine *engine, Key holder, gboolean is_expected, guint64 since_ms)
{
    return must_check(engine, &holder, is_expected) &&
           !watches_check_since(engine, &holder, since_ms);
}

/* The log is not read while the backlog is full, or too many events wait; both wait for jobs. */
static gboolean has_read_log(Engine *engine, guint64 since_ms)
{
    Log *log = &engine->follower->log;
    if (log->state == LOG_OFF || log->answered_ms >= since_ms || engine->is_paused ||
        engine->stale_reason != NULL || engine->replicated->rules->format < FORMAT_2 ||
        polling_is_full(engine))
        return TRUE;
    log->is_wanted = TRUE;
    return FALSE;
}

static gboolean holds_back(Engine *engine, const Request *request, guint64 since_ms)
{
    Operation operation = request->method->operation;
    gboolean creates = operation == OPERATION_CREATE_DATABASE ||
                       operation == OPERATION_CREATE_TABLE ||
                       operation == OPERATION_CREATE_FUNCTION;
    gboolean is_held = FALSE;
    if (!follower_may_work(engine))
        return FALSE;
    /* What it moves or removes may hold direct writes, which other zones must have first. */
    gboolean takes_all = engine->follower->log.state == LOG_ON && request_removes_folders(request);
    if (takes_all && !has_read_log(engine, since_ms))
        return TRUE;
    FOR_EACH (const NamedObject, named, request->subjects) {
        Key key = named_object_key(named);
        is_held |= takes_all && watches_is_busy(engine, &key) &&
                   !watches_check_since(engine, &key, since_ms);
        is_held |= awaits(engine, key, !creates, since_ms);
        if (creates && key.kind != SKEP_OBJECT_DATABASE)
            is_held |= awaits(engine, key_of_database(&key), TRUE, since_ms);
    }
    const NamedObject *destination = request_destination(request);
    if (destination != NULL && !creates)
        is_held |= awaits(
            engine, named_object_key(destination),
            operation != OPERATION_ALTER_TABLE && operation != OPERATION_ALTER_FUNCTION, since_ms);
    return is_held;
}

static gboolean is_taken(const Engine *engine, const Key *key)
{
    Key table = key_of_table(key);
    return table_events_block(engine, &table) ||
           (key->kind == SKEP_OBJECT_PARTITION && watches_has_direct_removal(engine, key));
}

static const FollowerHooks HOOKS = {on_made, holds_back, has_read_log, is_taken};

void follower_on_write(Engine *engine)
{
    if (engine->follower != NULL && engine->follower->has_news)
        engine_wake_by(engine, engine_now(engine));
}

/* ---- Saving ---- */

typedef struct {
    AgreedSave *save;
    guint64 through, cursor;
} Saving;

static void saving_free(void *saving)
{
    agreed_save_end(((Saving *)saving)->save);
    g_free(saving);
}

static gboolean run_save(void *saving, Metastore *metastore G_GNUC_UNUSED, GError **error)
{
    return agreed_save_run(((Saving *)saving)->save, error);
}

static void on_saved(Engine *engine, void *owner G_GNUC_UNUSED, void **data, const GError *error)
{
    Follower *follower = engine->follower;
    const Saving *saving = *data;
    follower->is_saving = FALSE;
    follower->has_failed_to_save = error != NULL;
    follower->must_save |= error != NULL;
    follower->save_due_ms = engine_now(engine) + SAVE_MS;
    if (error != NULL) {
        runtime_log(&engine->runtime, SKEP_LOG_WARNING, "%s", error->message);
        return;
    }
    engine->agreed_through = saving->through;
    follower->saved_cursor = saving->cursor;
}

static const BackgroundJobKind SAVE = {run_save, on_saved, saving_free, .is_urgent = TRUE};

/* The last event before which nothing is left to do. */
static guint64 find_cursor(const Engine *engine)
{
    WatchTotals totals = watches_count(engine);
    table_events_count(engine, &totals);
    guint64 polled = engine->follower->log.polled;
    return totals.first_event != 0 ? MIN(totals.first_event - 1, polled) : polled;
}

static Value *encode(Engine *engine, guint64 cursor)
{
    const Follower *follower = engine->follower;
    Value *rules = value_new_list(T_STRING);
    g_autoptr(GList) texts = g_hash_table_get_keys(follower->scan.adopted);
    for (const GList *text = texts; text != NULL; text = text->next)
        value_append(rules, value_new_string(text->data));
    Value *saved =
        fields("-vvb", rules, table_events_encode(engine, cursor), follower->has_direct_writers);
    if (follower->log.has_position)
        value_set_u64(saved, SAVED_CURSOR, cursor);
    return saved;
}

static void save_if_due(Engine *engine)
{
    Follower *follower = engine->follower;
    guint64 through = MAX(engine->agreed_through, checkpoints_awaited_position(engine));
    gboolean is_awaited = through > engine->agreed_through;
    gboolean has_news = follower->must_save || agreed_has_news(engine->runtime.agreed);
    if (follower->is_saving ||
        !(is_awaited || has_news || follower->log.polled != follower->saved_cursor) ||
        ((!is_awaited || follower->has_failed_to_save) &&
         !engine_is_due(engine, follower->save_due_ms)))
        return;
    guint64 cursor = find_cursor(engine);
    if (!is_awaited && !has_news && cursor == follower->saved_cursor) {
        follower->save_due_ms = engine_now(engine) + SAVE_MS;
        return;
    }
    follower->is_saving = TRUE;
    follower->must_save = FALSE;
    Saving saving = {agreed_save_begin(engine->runtime.agreed, through, encode(engine, cursor)),
                     through, cursor};
    background_jobs_add(engine, &SAVE, &follower->is_saving, g_memdup2(&saving, sizeof saving));
}

/* ---- Its life ---- */

/* The agreed catalog has missed changes too. The objects are adopted again once they are repaired.
 */
static void start_again(Engine *engine)
{
    Follower *follower = engine->follower;
    agreed_forget_all(engine->runtime.agreed);
    background_jobs_forget(engine, follower);
    catalog_scan_stop(engine);
    watches_clear(engine);
    table_events_clear(engine);
    g_hash_table_remove_all(follower->scan.adopted);
    g_tree_remove_all(follower->held);
    follower->scan.rules_version = G_MAXUINT64;
    follower->log.has_position = follower->log.is_polling = FALSE;
}

void follower_pump(Engine *engine)
{
    Follower *follower = engine->follower;
    if (follower == NULL || !engine_may_work(engine))
        return;
    if (engine->stale_reason != NULL && !follower->was_stale)
        start_again(engine);
    follower->was_stale = engine->stale_reason != NULL;
    const Member *member = g_tree_lookup(engine->replicated->members, engine->runtime.host.zone);
    follower->has_direct_writers |= follower->log.state == LOG_ON;
    engine->has_direct_writers =
        engine->replicated->rules->format >= FORMAT_2 &&
        (follower->has_direct_writers || (member != NULL && g_tree_nnodes(member->proxies) == 0));
    if (follower_may_work(engine)) {
        table_events_pump(engine);
        catalog_scan_pump(engine);
        watches_pump(engine, table_events_block);
    }
    writes_resume_held(engine);
    if (follower_may_work(engine))
        polling_pump(engine);
    save_if_due(engine);
}

gboolean follower_begin(Engine *engine, GError **error)
{
    Runtime *runtime = &engine->runtime;
    if (runtime->host.storage == NULL || (runtime->options.flags & SKEP_EXCLUSIVE) != 0)
        return TRUE;
    g_autoptr(Value) saved = NULL;
    engine->agreed_through = engine->replicated->last.position;
    runtime->agreed = agreed_open(&runtime->host, engine->agreed_through, &saved, error);
    if (runtime->agreed == NULL)
        return FALSE;
    guint64 cursor = value_field_u64(saved, SAVED_CURSOR);
    Follower follower = {
        .log = {.has_position = value_field(saved, SAVED_CURSOR) != NULL,
                .polled = cursor,
                .overlap = {cursor, cursor},
                .recent = number_tree_new(g_free)},
        .scan = {.rules_version = G_MAXUINT64,
                 .holders = g_ptr_array_new_with_free_func((GDestroyNotify)key_unref),
                 .open = key_tree_new(NULL),
                 .adopted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)},
        .watches = watches_new(),
        .held = marks_new(),
        .left_out = key_tree_new(NULL),
        .table_events = table_events_new(),
        .own_events = table_events_new(),
        .settled = number_tree_new(NULL),
        .has_direct_writers = value_field_integer(saved, SAVED_HAS_DIRECT_WRITERS) != 0,
        .saved_cursor = cursor};
    FOR_EACH_VALUE (rule, value_field(saved, SAVED_ADOPTED_RULES))
        g_hash_table_add(follower.scan.adopted, g_strdup(value_text(rule) ?: ""));
    engine->follower = g_memdup2(&follower, sizeof follower);
    engine->follower_hooks = &HOOKS;
    engine->has_direct_writers = follower.has_direct_writers;
    table_events_decode(engine, value_field(saved, SAVED_TABLE_EVENTS));
    return TRUE;
}

void follower_free(Engine *engine)
{
    Follower *follower = engine->follower;
    agreed_free(engine->runtime.agreed);
    if (follower == NULL)
        return;
    GTree *trees[] = {follower->log.recent, follower->scan.open, follower->watches,
                      follower->held,       follower->left_out,  follower->settled};
    for (guint i = 0; i < G_N_ELEMENTS(trees); i++)
        g_tree_unref(trees[i]);
    g_ptr_array_unref(follower->scan.holders);
    g_hash_table_unref(follower->scan.adopted);
    g_ptr_array_unref(follower->table_events);
    g_ptr_array_unref(follower->own_events);
    g_free(follower->log.error);
    g_free(follower->scan.error);
    g_free(follower->error);
    g_free(follower);
}
