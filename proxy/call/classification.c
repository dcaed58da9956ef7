/* Runs the library's classify, on the loop or on a worker. */
#include "proxy/call/classification.h"

#include "common/bytes.h"

enum { MAX_BYTES_ON_LOOP = 64 << 10 }; /* Less than a millisecond's work. */

struct PendingClassification {
    Proxy *proxy;
    ClassifyRequest input;
    const skep_rules *rules;
    guint64 epoch; /* Keeps `rules` alive. */
    Classification result;
};

static void classify(void *job)
{
    PendingClassification *pending = job;
    const skep_api *api = pending->proxy->api;
    const Config *config = pending->proxy->config;
    const ClassifyRequest *input = &pending->input;
    Classification *result = &pending->result;
    skep_bytes request = bytes_of_array(input->request);
    if (input->needs_classifying)
        api->classify(pending->rules, config->zone, config->classify_flags, request,
                      &result->classified, &result->failure);
    gboolean goes_on = result->failure == NULL && (result->classified == NULL ||
                                                   result->classified->route != SKEP_ROUTE_REFUSE);
    if (goes_on && input->protocol != config->metastore_format.protocol)
        api->message_convert(request, config->metastore_format.protocol, &result->converted,
                             &result->failure);
}

static void deliver(PendingClassification *pending, gboolean is_wanted)
{
    const skep_api *api = pending->proxy->api;
    if (is_wanted)
        pending->input.done(pending->input.owner, &pending->result);
    else if (pending->result.classified != NULL)
        api->call_free(pending->result.classified);
    api->release(pending->result.converted.data);
    api->release(pending->result.failure);
    pending->result = (Classification){0};
}

static void start(PendingClassification *pending);

static void finish(void *job)
{
    PendingClassification *pending = job;
    RuleStore *store = pending->proxy->rules;
    gboolean is_wanted = pending->input.done != NULL;
    gboolean is_current = rule_store_is_current(store, pending->epoch);
    deliver(pending, is_wanted && is_current);
    rule_store_end_write(store, pending->epoch);
    if (is_wanted && !is_current) {
        start(pending);
        return;
    }
    g_byte_array_unref(pending->input.request);
    g_free(pending);
}

static void start(PendingClassification *pending)
{
    pending->rules = rule_store_rules(pending->proxy->rules);
    pending->epoch = rule_store_begin_write(pending->proxy->rules);
    loop_offload(pending->proxy->loop, POOL_DECODING, classify, finish, pending);
}

PendingClassification *classification_start(Proxy *proxy, const ClassifyRequest *input)
{
    PendingClassification pending = {proxy, *input, .rules = rule_store_rules(proxy->rules)};
    if (input->request->len <= MAX_BYTES_ON_LOOP) {
        classify(&pending);
        deliver(&pending, TRUE);
        return NULL;
    }
    g_byte_array_ref(input->request);
    PendingClassification *kept = g_memdup2(&pending, sizeof pending);
    start(kept);
    return kept;
}

void classification_cancel(PendingClassification *pending)
{
    pending->input.done = NULL;
}
