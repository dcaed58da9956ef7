/* Finds the write that a new one can follow, and shares out the reply to their call. */
#include "engine/write_joins.h"

#include "classify/reply.h"
#include "engine/outbox.h"
#include "engine/write_claims.h"

enum { MAX_JOINED_BYTES = 1 << 20 };

static gboolean are_equal(const char *const *a, const char *const *b)
{
    return a == NULL || b == NULL ? a == b : g_strv_equal(a, b);
}

/* The metastore must judge the joined call as it would each of them. */
static gboolean have_same_login(const skep_session *a, const skep_session *b)
{
    return g_strcmp0(a->user, b->user) == 0 && g_strcmp0(a->password, b->password) == 0 &&
           are_equal(a->groups, b->groups) && are_equal(a->settings, b->settings);
}

static gboolean try_to_follow(const Engine *engine, Write *leader, const Write *write)
{
    const Claim *claim = g_tree_lookup(engine->replicated->claims, &leader->claim);
    return !outbox_is_failing(engine) &&
           (claim == NULL || claim->rules->version == engine->replicated->rules->version) &&
           have_same_login(&leader->submission->session, &write->submission->session) &&
           joined_adds_include(leader->adds, write->submission->request,
                               g_bytes_get_size(write->submission->bytes));
}

gboolean write_follow(Engine *engine, Write *write)
{
    const Submission *submission = write->submission;
    g_autofree char *target = joined_adds_target(submission->request);
    if (target == NULL || !write_has_plain_claim(engine, write))
        return FALSE;
    g_autofree char *key = g_strconcat(target, submission->session.user, NULL);
    Write *leader = g_hash_table_lookup(engine->writes->joinable, key);
    if (leader != NULL && try_to_follow(engine, leader, write)) {
        g_ptr_array_add(leader->followers, write);
        return TRUE;
    }
    g_autoptr(JoinedAdds) adds =
        joined_adds_new(engine->runtime.options.batch_size, MAX_JOINED_BYTES);
    if (!joined_adds_include(adds, submission->request, g_bytes_get_size(submission->bytes)))
        return FALSE;
    if (leader != NULL)
        write_close(engine, leader);
    write->adds = g_steal_pointer(&adds);
    write->join_key = g_steal_pointer(&key);
    g_hash_table_insert(engine->writes->joinable, write->join_key, write);
    return FALSE;
}

void write_disband(Engine *engine, Write *write)
{
    write_close(engine, write);
    FOR_EACH (Write, follower, write->followers) {
        follower->deadline_ms = engine_now(engine) + engine->runtime.options.claim_wait_ms;
        write_claim(engine, follower);
    }
    g_ptr_array_set_size(write->followers, 0);
}

/* An earlier host's claims have all ended by now, so it is known which writes it may have sent. */
static gboolean has_second_try(const Engine *engine, const Write *write)
{
    FOR_EACH (const Write, follower, write->followers) {
        if (outcomes_find(engine->writes->outcomes, follower->id) != NULL)
            return TRUE;
    }
    return write->submission->first_try != 0;
}

Submission *write_join(Engine *engine, Write *write)
{
    write_close(engine, write);
    if (has_second_try(engine, write))
        write_disband(engine, write);
    if (write->followers->len == 0)
        return NULL;
    g_autoptr(GPtrArray) requests = g_ptr_array_new();
    g_ptr_array_add(requests, write->submission->request);
    FOR_EACH (const Write, follower, write->followers)
        g_ptr_array_add(requests, follower->submission->request);
    g_autoptr(GBytes) call = joined_adds_call(requests);
    Submission *joined = submission_new(request_parse(bytes_view(call), NULL), bytes_view(call),
                                        &write->submission->session);
    joined->is_joined = TRUE;
    return joined;
}

static void answer_from(Engine *engine, Write *write, JoinedReply *joined)
{
    g_autoptr(GBytes) reply = joined_reply_for(joined, write->submission->request);
    if (reply != NULL)
        write_answer(engine, write, SKEP_OK, reply);
    else
        write_answer_error(engine, write, SKEP_UNKNOWN, TRANSIENT,
                           "the metastore's reply lacks its partition; read it to see what it did");
}

static gboolean changes_partitions(GBytes *packed)
{
    g_autoptr(Change) change = packed != NULL ? change_unpack(packed, NULL) : change_new();
    FOR_EACH (const Step, step, change) {
        if (step_key(step)->kind == SKEP_OBJECT_PARTITION)
            return TRUE;
    }
    return FALSE;
}

void write_answer_joined(Engine *engine, Write *write, GBytes *change)
{
    g_autoptr(JoinedReply) joined = joined_reply_open(write->reply);
    if (joined != NULL) {
        FOR_EACH (Write, follower, write->followers)
            answer_from(engine, follower, joined);
        g_ptr_array_set_size(write->followers, 0);
        answer_from(engine, write, joined);
    } else if (changes_partitions(change)) {
        write_answer_error(engine, write, SKEP_UNKNOWN, TRANSIENT,
                           "the metastore threw after it had stored partitions; read them to see "
                           "what it did");
    } else { /* Each is to hear what the metastore says of it alone. */
        g_clear_pointer(&write->reply, g_bytes_unref);
        write->deadline_ms = engine_now(engine) + engine->runtime.options.claim_wait_ms;
        write_detach(engine, write);
        write_claim(engine, write);
        write_disband(engine, write);
    }
}
