/* Builds a run's zones, settles them, and makes the final checks. */
#include "sim.h"

#include <string.h>

#include "bypass_history.h"
#include "connector.h"
#include "excuses.h"

enum { PATIENCE_MS = 180000, LONGEST_RETRY_MS = 2000 };

typedef struct {
    Zone *zone;
    ClientWrite *write;
    Outage outage; /* As it was when the write began. */
} Submission;

typedef struct {
    gboolean ended;
    json_t *answer;
} Command;

Plan sim_plan(guint zones, gboolean shared_storage)
{
    return (Plan){
        .zones = zones,
        .shared_storage = shared_storage,
        .max_entry_size = 1 << 20,
        .latency = 2,
        .options = {.size = sizeof(skep_engine_options),
                    .flags = SKEP_EXCLUSIVE,
                    .order_timeout_ms = 2000,
                    .claim_lease_ms = 3000,
                    .claim_wait_ms = 15000,
                    .read_timeout_ms = 3000,
                    .write_timeout_ms = 8000,
                    .settle_ms = 20000},
    };
}

static void wait_for(World *world, const gboolean *ended, const char *what)
{
    guint64 deadline = world->scheduler.now + PATIENCE_MS;
    while (!*ended && scheduler_step(&world->scheduler, deadline))
        continue;
    if (!*ended)
        scheduler_fail(&world->scheduler, "progress: no end to %s", what);
}

/* ---- Writes ---- */

static void hear_verdict(const Zone *zone, ClientWrite *write, const Message *told)
{
    const Value *exception = told->type == T_EXCEPTION ? told->body : value_at(told->body, 0);
    write->error = write->succeeded ? NULL : g_strdup(value_field_text(exception, 1));
    scheduler_note(scheduler_of(zone), zone->name, "w%u ends %s: %s", write->id,
                   write->status == SKEP_OK        ? "ACKNOWLEDGED"
                   : write->status == SKEP_UNKNOWN ? "UNKNOWN"
                                                   : "FAILED",
                   write->succeeded ? "done" : write->error);
}

static void check_verdict(const Zone *zone, const ClientWrite *write, const Message *told)
{
    Scheduler *scheduler = scheduler_of(zone);
    const char *text = write->error;
    g_autoptr(Message) given =
        write->reply == NULL ? NULL : message_decode(bytes_view(write->reply), NULL);
    if (write->status == SKEP_OK && (given == NULL || value_compare(given->body, told->body) != 0))
        scheduler_fail(scheduler, "promise 2: the reply to w%u is not its metastore's", write->id);
    if (write->status != SKEP_OK && write->succeeded)
        scheduler_fail(scheduler, "promise 3: w%u is not agreed, yet its reply is a result",
                       write->id);
    if (write->status == SKEP_UNKNOWN && (text == NULL || strstr(text, "unknown") == NULL))
        scheduler_fail(scheduler, "promise 3: the error of w%u does not say \"unknown\"",
                       write->id);
    if (write->status != SKEP_OK && write->status != SKEP_UNKNOWN && write->landed_at != 0)
        scheduler_fail(scheduler, "promise 3: w%u landed, yet its client is told it failed",
                       write->id);
}

static void end_write(void *data, skep_status status, skep_bytes reply)
{
    Submission *submission = data;
    ClientWrite *write = submission->write;
    World *world = submission->zone->world;
    write->ended = TRUE;
    write->ended_at = world->scheduler.now;
    write->status = status;
    write->succeeded = world->api->reply_succeeded(reply);
    world->open_writes--;
    g_autoptr(Message) told = message_decode(reply, NULL);
    if (told == NULL || told->sequence != write->request->sequence)
        g_error("the reply to %s does not answer it", write->statement);
    hear_verdict(submission->zone, write, told);
    if (!world->plan.unchecked) {
        check_verdict(submission->zone, write, told);
        history_ended(world->history, write);
    }
    g_rc_box_release(submission);
}

static void check_prompt(void *data)
{
    const Submission *submission = data;
    Scheduler *scheduler = scheduler_of(submission->zone);
    const Process *process = submission->zone->process;
    gboolean hung = process->gate.held_until > submission->outage.since;
    if (submission->write->sent || (!submission->write->ended && !hung))
        scheduler_fail(scheduler, "promise 5: without a majority, w%u %s", submission->write->id,
                       submission->write->sent ? "is made locally" : "does not end promptly");
}

/*
 * Whether the order may have taken a claim for the write before it came: a lease, or the claim of
 * an add that it joins. It is then as far as a write that came just before the outage.
 */
static gboolean may_have_claim(const Submission *submission)
{
    const World *world = submission->zone->world;
    guint64 idle_ms = world->plan.options.claim_lease_ms / 3;
    g_auto(GStrv) own = g_strsplit(submission->write->statement, " ", 3);
    GHashTableIter each;
    g_hash_table_iter_init(&each, world->writes);
    for (ClientWrite *other = NULL; g_hash_table_iter_next(&each, NULL, (void **)&other);) {
        g_auto(GStrv) words = g_strsplit(other->statement, " ", 3);
        gboolean may_join = !other->ended && other->began_at <= submission->outage.since &&
                            g_str_equal(words[0], "add-partitions") &&
                            g_str_equal(own[0], words[0]);
        gboolean may_leave_lease = other->sent && world->scheduler.now < other->ended_at + idle_ms;
        if (other != submission->write && other->zone == submission->zone->index &&
            g_str_equal(own[1], words[1]) && (may_join || may_leave_lease))
            return TRUE;
    }
    return FALSE;
}

static void send_to_engine(Submission *submission, skep_bytes request)
{
    const Zone *zone = submission->zone;
    World *world = zone->world;
    guint bound = world->plan.options.order_timeout_ms + PROMPT_SLACK_MS;
    if (zone->outage.until > world->scheduler.now + bound && !may_have_claim(submission))
        scheduler_add(&world->scheduler, bound, &zone->process->gate, check_prompt,
                      g_rc_box_acquire(submission), g_rc_box_release);
    g_autofree char *user = g_str_has_prefix(submission->write->statement, "add-partitions")
                                ? g_strdup(CROWD_USER)
                                : g_strdup_printf("w%u", submission->write->id);
    /* Its client has only just read what it alters. */
    skep_session session = {
        .size = sizeof session, .user = user, .oldest_read_age_ms = 1, .newest_read_age_ms = 1};
    world->api->engine_write(zone->process->engine, &session, request, end_write, submission);
}

static void send_to_metastore(Submission *submission, skep_bytes request)
{
    ClientWrite *write = submission->write;
    g_autoptr(Message) copy = message_decode(request, NULL);
    write->reply = model_connector_land(submission->zone, copy, write, FALSE);
    query_engines_look(submission->zone->query_engines, submission->zone->model, FALSE);
    end_write(submission, SKEP_OK, bytes_view(write->reply));
}

static void refuse(Submission *submission, skep_bytes request, const char *why)
{
    const skep_api *api = submission->zone->world->api;
    skep_bytes reply = {0};
    api->error_reply(request, why, &reply);
    end_write(submission, SKEP_UNAVAILABLE, reply);
    api->release(reply.data);
}

static void route(Submission *submission, skep_bytes request)
{
    const Zone *zone = submission->zone;
    const skep_api *api = zone->world->api;
    const skep_call *call = NULL;
    if (api->classify(zone->rules, zone->name, 0, request, &call, NULL) != SKEP_OK)
        g_error("the library cannot read: %s", submission->write->statement);
    const Process *process = zone->process;
    if (call->route == SKEP_ROUTE_METASTORE)
        send_to_metastore(submission, request);
    else if (call->route == SKEP_ROUTE_REFUSE)
        refuse(submission, request, call->reason);
    else if (process == NULL || process->gate.held_until > scheduler_of(zone)->now)
        refuse(submission, request, "the host is away");
    else
        send_to_engine(submission, request);
    api->call_free(call);
}

/* Takes `write`. */
static const ClientWrite *send_write(Zone *zone, ClientWrite *write,
                                     void (*send)(Submission *, skep_bytes))
{
    World *world = zone->world;
    write->zone = zone->index;
    write->began_at = world->scheduler.now;
    write->request->protocol = world->plan.protocol;
    g_hash_table_insert(world->writes, GUINT_TO_POINTER(write->id), write);
    world->open_writes++;
    scheduler_note(&world->scheduler, zone->name, "w%u BEGINS: %s", write->id, write->statement);
    Submission *submission = g_rc_box_new(Submission);
    *submission = (Submission){zone, write, zone->outage};
    g_autoptr(GBytes) request = message_encode(write->request);
    send(submission, bytes_view(request));
    return write;
}

static const ClientWrite *submit(Zone *zone, const char *statement,
                                 void (*send)(Submission *, skep_bytes))
{
    return send_write(zone, client_write_new(++zone->world->last_write, statement, zone->model),
                      send);
}

const ClientWrite *sim_resend(Zone *zone, const ClientWrite *earlier)
{
    ClientWrite *write =
        client_write_new(++zone->world->last_write, earlier->statement, zone->model);
    value_free(write->request->body);
    write->request->body = value_copy(earlier->request->body);
    return send_write(zone, write, route);
}

const ClientWrite *sim_submit(Zone *zone, const char *statement)
{
    return submit(zone, statement, route);
}

const ClientWrite *sim_write(Zone *zone, const char *statement)
{
    const ClientWrite *write = sim_submit(zone, statement);
    wait_for(zone->world, &write->ended, statement);
    return write;
}

const ClientWrite *sim_bypass(Zone *zone, const char *statement)
{
    return submit(zone, statement, send_to_metastore);
}

/* ---- Commands and faults ---- */

static void clear_command(void *data)
{
    json_decref(((Command *)data)->answer);
}

static void end_command(void *data, skep_status status, skep_bytes answer)
{
    Command *command = data;
    command->ended = TRUE;
    if (status == SKEP_OK)
        command->answer = json_loadb(answer.data, answer.size, 0, NULL);
    g_rc_box_release_full(command, clear_command);
}

json_t *sim_command(Zone *zone, const char *command, const char *arguments)
{
    const Process *process = zone->process;
    Scheduler *scheduler = scheduler_of(zone);
    if (process == NULL || process->gate.held_until > scheduler->now || scheduler->failure != NULL)
        return NULL;
    if (arguments != NULL)
        scheduler_note(scheduler, zone->name, "COMMAND %s %s", command, arguments);
    Command *pending = g_rc_box_new0(Command);
    zone->world->api->engine_command(process->engine, command, arguments, end_command,
                                     g_rc_box_acquire(pending));
    wait_for(zone->world, &pending->ended, command);
    json_t *answer = json_incref(pending->answer);
    g_rc_box_release_full(pending, clear_command);
    return answer;
}

void sim_cut(Zone *zone, guint duration)
{
    Scheduler *scheduler = scheduler_of(zone);
    scheduler_note(scheduler, zone->name, "IS CUT OFF for %u ms", duration);
    if (zone->outage.until <= scheduler->now)
        zone->outage.since = scheduler->now;
    zone->outage.until = MAX(zone->outage.until, scheduler->now + duration);
}

/* ---- The end of a run ---- */

static gboolean has_state(const json_t *status, const char *state)
{
    return g_strcmp0(json_string_value(json_object_get(status, "state")), state) == 0;
}

static json_int_t number_in(const json_t *status, const char *key)
{
    return json_integer_value(json_object_get(status, key));
}

static gboolean is_quiet(const World *world, const json_t *status)
{
    return has_state(status, "running") && number_in(status, "lag") == 0 &&
           (guint64)number_in(status, "position") == world->order->head &&
           json_array_size(json_object_get(status, "inDoubt")) == 0 &&
           number_in(json_object_get(status, "follower"), "pending") == 0;
}

gboolean sim_may_fall_behind(const Zone *zone)
{
    return zone->world->plan.log_limit > 0 || zone->was_evicted || zone->was_restored ||
           zone->skips.has_skipped;
}

/* The status of a zone that still has work to do, or NULL. */
static char *find_busy_zone(World *world)
{
    for (guint i = 0; i < world->plan.zones; i++) {
        Zone *zone = &world->zones[i];
        g_autoptr(json_t) status = zone->left ? NULL : sim_command(zone, "status", NULL);
        zone->left |= has_state(status, "stale") && sim_may_fall_behind(zone);
        zone->left |= has_state(status, "halted") && zone->skips.has_skipped;
        zone->left = zone->left || excuses_accept_replay(zone, status);
        if (zone->was_evicted && has_state(status, "halted"))
            process_crash(zone); /* It joins again as it starts. */
        if (!zone->left && !is_quiet(world, status))
            return json_dumps(status != NULL ? status : json_null(), JSON_ENCODE_ANY);
    }
    return NULL;
}

static void heal(Zone *zone)
{
    zone->crash_countdown = 0;
    zone->skips.chance = 0;
    zone->metastore_down_until = 0;
    zone->refuses_until = 0;
    zone->disk_full_until = 0;
    zone->store_down_until = 0;
    zone->files_stuck_until = 0;
    guint64 hung_until = zone->process != NULL ? zone->process->gate.held_until : 0;
    zone->world->calm_from = MAX(zone->world->calm_from, MAX(zone->outage.until, hung_until));
    if (zone->downtime == G_MAXUINT && zone->left)
        return;
    zone->downtime = 0;
    process_start(zone);
}

void sim_settle(World *world)
{
    Scheduler *scheduler = &world->scheduler;
    scheduler_note(scheduler, "", "FAULTS END");
    world->plan.faults = (Faults){0};
    for (guint i = 0; i < world->plan.zones; i++)
        heal(&world->zones[i]);
    guint64 deadline = scheduler->now + PATIENCE_MS;
    while (scheduler->failure == NULL) {
        scheduler_run(scheduler, 5000);
        g_autofree char *busy = find_busy_zone(world);
        guint64 calm = MAX(world->calm_from, world->order->calm_from) + LONGEST_RETRY_MS;
        if (busy == NULL && world->open_writes == 0 && scheduler->now > calm)
            return;
        if (scheduler->now > deadline)
            scheduler_fail(scheduler, "progress: %u writes are open, and this zone is busy: %s",
                           world->open_writes, busy != NULL ? busy : "none");
    }
}

static void check_not_diverged(Zone *zone)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    size_t index = 0;
    const json_t *mark = NULL;
    json_array_foreach (json_object_get(status, "diverged"), index, mark) {
        const char *object = json_string_value(json_object_get(mark, "object"));
        const char *reason = json_string_value(json_object_get(mark, "reason"));
        if (!excuses_accept_diverged(zone, object, reason))
            scheduler_fail(scheduler_of(zone),
                           "promise 8: nothing bypassed %s, yet %s is diverged: %s", zone->name,
                           object, reason);
    }
}

static void check_all_announced(Zone *zone)
{
    const char *table = query_engines_find_stale(zone->query_engines);
    if (table != NULL)
        scheduler_fail(scheduler_of(zone), "notifications: %s changed in %s after its last event",
                       table, zone->name);
}

/* Each zone that remains hears the others that do, and takes no dead host for alive. */
static void check_liveness(Zone *zone)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    FOR_EACH_ITEM (seen, json_object_get(status, "zones")) {
        const Zone *other = &zone->world->zones[member_text(seen, "name")[strlen("zone")] - '1'];
        gboolean is_well = has_state(seen, "running") && member_is(seen, "metastore", "reachable");
        if (other->process == NULL ? member_is(seen, "host", "alive")
                                   : !other->left && !other->lacks_heartbeats && !is_well)
            scheduler_fail(scheduler_of(zone), "liveness: %s takes %s for %s", zone->name,
                           other->name, member_text(seen, "state"));
    }
}

const char *sim_finish(World *world)
{
    sim_settle(world);
    if (world->plan.heartbeats)
        scheduler_run(&world->scheduler, NOTICE_MS);
    guint members = 0;
    for (guint i = 0; i < world->plan.zones; i++) {
        if (world->zones[i].must_notice && world->zones[i].process != NULL)
            scheduler_fail(&world->scheduler, "restore: %s does not notice its old state",
                           world->zones[i].name);
        if (!world->zones[i].left) {
            members |= 1U << i;
            check_not_diverged(&world->zones[i]);
            check_all_announced(&world->zones[i]);
            if (world->plan.heartbeats && !world->zones[i].lacks_heartbeats)
                check_liveness(&world->zones[i]);
        }
    }
    if (world->plan.unchecked)
        return world->scheduler.failure;
    if (members != 0)
        history_verify(world->history, members);
    if (world->file_history == NULL)
        return world->scheduler.failure;
    excuses_accept_shared_moves(world);
    for (guint i = 0; i < world->plan.zones; i++) {
        if (!world->zones[i].left)
            file_history_verify(world->file_history, i, world->zones[i].model);
    }
    return world->scheduler.failure;
}

/* ---- Setting up ---- */

static void init_zone(World *world, guint index)
{
    Zone *zone = &world->zones[index];
    *zone = (Zone){.world = world,
                   .index = index,
                   .saved = text_tree_new((GDestroyNotify)g_bytes_unref),
                   .file_index = text_tree_new((GDestroyNotify)g_bytes_unref)};
    g_snprintf(zone->name, sizeof zone->name, "zone%u", index + 1);
    gboolean shared = world->plan.shared_storage;
    if (index == 0 || !shared)
        zone->files = files_new(world->file_history != NULL ? file_history_file_moved : NULL,
                                world->file_history);
    if (world->plan.stores[index] == STORE_S3)
        files_become_object_store(zone->files);
    g_autofree char *root = g_strconcat("file:/", shared ? "shared" : zone->name, NULL);
    zone->query_engines = query_engines_new();
    zone->model = model_new(world->zones[shared ? 0 : index].files, root);
    zone->model->keeps_log = world->plan.event_logs[index];
}

static void add_rules(World *world)
{
    g_autoptr(GString) roots = g_string_new("{\"roots\":{");
    for (guint i = 0; i < world->plan.zones; i++)
        g_string_append_printf(roots, "%s\"%s\":\"%s\"", i > 0 ? "," : "", world->zones[i].name,
                               world->zones[i].model->warehouse);
    g_string_append(roots, world->plan.mirrors ? "},\"files\":\"mirror\"}" : "}}");
    g_autoptr(json_t) paths = sim_command(world->zones, "rules.addPath", roots->str);
    g_autoptr(json_t) names = sim_command(
        world->zones, "rules.addHive",
        "{\"ruleIdentity\":\"main\",\"dbNamePattern\":\"sales|hr*\",\"tableNamePattern\":\"*\"}");
    if (paths == NULL || !json_is_true(json_object_get(names, "active")))
        scheduler_fail(&world->scheduler, "progress: the rules do not become active");
}

World *sim_new(const Plan *plan, guint64 seed, gboolean traced)
{
    World *world = g_new(World, 1);
    *world = (World){
        .plan = *plan,
        .api = skep_get_api(SKEP_ABI_VERSION),
        .order = order_new(&world->scheduler, &world->plan),
        .writes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)client_write_free),
        .processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free),
        .idle_fibres = g_ptr_array_new_with_free_func((GDestroyNotify)fibre_free),
    };
    scheduler_init(&world->scheduler, seed, traced);
    if (!plan->unchecked)
        world->history = history_new(&world->scheduler);
    if (!plan->unchecked && !plan->mirrors)
        world->file_history = file_history_new(&world->scheduler, plan->shared_storage);
    if (plan->follows)
        world->bypass_history = bypass_history_new(world);
    world->plan.faults = (Faults){0};
    for (guint i = 0; i < plan->zones; i++) {
        init_zone(world, i);
        process_start(&world->zones[i]);
    }
    scheduler_run(&world->scheduler, 100 * plan->latency + 100);
    add_rules(world);
    if (!sim_write(world->zones, "create-database sales")->succeeded)
        scheduler_fail(&world->scheduler, "progress: the first write fails");
    if (plan->follows) /* What a zone has before its first look is adopted, and not published. */
        sim_settle(world);
    world->plan.faults = plan->faults;
    return world;
}

static void clear_zone(Zone *zone)
{
    if (zone->rules != NULL)
        zone->world->api->rules_free(zone->rules);
    query_engines_free(zone->query_engines);
    model_free(zone->model);
    g_clear_pointer(&zone->files, files_free);
    g_tree_unref(zone->saved);
    g_tree_unref(zone->file_index);
}

void sim_free(World *world)
{
    for (guint i = 0; i < world->processes->len; i++)
        process_bury(world->processes->pdata[i]);
    scheduler_clear(&world->scheduler);
    for (guint i = 0; i < world->plan.zones; i++)
        clear_zone(&world->zones[i]);
    g_clear_pointer(&world->history, history_free);
    g_clear_pointer(&world->file_history, file_history_free);
    g_clear_pointer(&world->bypass_history, bypass_history_free);
    order_free(world->order);
    g_hash_table_unref(world->writes);
    g_ptr_array_unref(world->processes);
    g_ptr_array_unref(world->idle_fibres);
    g_free(world);
}
