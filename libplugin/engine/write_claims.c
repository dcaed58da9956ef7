/* Makes the terms of a write's claim, and proposes it. */
#include "engine/write_claims.h"

#include "engine/claims.h"
#include "engine/inventory_requests.h"
#include "engine/jobs.h"
#include "engine/leases.h"
#include "engine/outbox.h"
#include "work/origin/iceberg_commit.h"
#include "work/write_set.h"

static Value *describe_commit(const Engine *engine, const Write *write)
{
    return commit_describe(write->submission, engine->replicated->rules, engine->runtime.host.zone);
}

void write_claim(Engine *engine, Write *write)
{
    const Submission *submission = write->submission;
    Value *terms = fields("vssub", scope_encode(write->scope), submission->session.user,
                          submission->request->message->method,
                          (guint64)engine->runtime.options.claim_lease_ms,
                          request_removes_folders(submission->request));
    Value *commit = describe_commit(engine, write);
    write->may_be_inherited |= commit != NULL;
    value_set(terms, CLAIM_COMMIT, commit);
    value_set(terms, CLAIM_QUESTION, inventory_requests_question(engine, submission->request));
    if (write->id != 0)
        value_set_u64(terms, CLAIM_WRITE_ID, write->id);
    leases_make_way(engine, write->scope);
    write->ticket = outbox_propose(engine, PROPOSAL_CLAIM, terms, NULL, NULL);
    write->claims_ahead = 0;
    g_tree_insert(engine->writes->by_ticket, number_new(write->ticket), write);
    g_tree_insert(engine->writes->leaders, number_new(write->number), write);
    write_enter(engine, write, WRITE_CLAIMING, engine->runtime.options.order_timeout_ms);
}

void write_claim_again(Engine *engine, Write *write)
{
    claims_end(engine, write->claim, NULL);
    write_detach(engine, write);
    write_claim(engine, write);
}

void write_on_claim_lost(Engine *engine, Write *write)
{
    if (write->phase == WRITE_SENT)
        write_answer_error(engine, write, SKEP_UNKNOWN, TRANSIENT,
                           "it outlasted its claim, and may be undone");
    else if (write->phase == WRITE_WAITING ||
             jobs_state_of(engine, write->claim) != OWN_JOB_WORKING)
        write_claim_again(engine, write);
    /* Otherwise its job is running, and will say how far it got. */
}

gboolean write_has_plain_claim(const Engine *engine, const Write *write)
{
    const Request *request = write->submission->request;
    if (engine->replicated->rules->format < FORMAT_2 || request->method->is_lookup ||
        request_removes_folders(request) || scope_sole_table(write->scope) == NULL)
        return FALSE;
    g_autoptr(Value) commit = describe_commit(engine, write);
    g_autoptr(Value) question = inventory_requests_question(engine, request);
    return commit == NULL && question == NULL;
}

const Claim *write_take_lease(Engine *engine, Write *write)
{
    const Claim *lease = leases_find(engine, write->scope);
    if (lease == NULL || !write_has_plain_claim(engine, write))
        return NULL;
    leases_hand_over(engine, lease);
    write->claim = lease->position;
    write->phase = WRITE_WAITING;
    g_tree_insert(engine->writes->by_claim, number_new(write->claim), write);
    g_tree_insert(engine->writes->leaders, number_new(write->number), write);
    return lease;
}

Value *write_late_terms(const Write *write, const Claim *claim)
{
    if (!claim_is_lease(claim) && write->followers->len == 0)
        return NULL;
    Value *ids = value_new_list_of(value_new_integer(T_I64, (gint64)write->id));
    FOR_EACH (const Write, follower, write->followers)
        value_append(ids, value_new_integer(T_I64, (gint64)follower->id));
    Value *terms =
        fields("-ss", write->submission->session.user, write->submission->request->message->method);
    value_set(terms, CLAIM_WRITE_IDS, ids);
    return terms;
}
