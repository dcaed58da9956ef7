/* Any request can be classified, and what is decoded can be written and decoded again. */
#include "abi/functions.h"
#include "match/document.h"
#include "target.h"
#include "wire/codec.h"

static const char RULES[] = "{\"hiveRules\": [{\"ruleIdentity\": \"r\", \"dbNamePattern\": \"s*\","
                            " \"tableNamePattern\": \"*\"}]}";

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    static const Ruleset *rules;
    if (rules == NULL)
        rules = document_parse((skep_bytes){RULES, strlen(RULES)}, NULL);
    g_assert(rules != NULL);
    const skep_call *call = NULL;
    abi_classify(rules, "zone", SKEP_DESCRIBE_EVENTS, (skep_bytes){data, size}, &call, NULL);
    abi_call_free(call);

    g_autoptr(Message) message = message_decode((skep_bytes){data, size}, NULL);
    if (message == NULL)
        return 0;
    g_autoptr(GBytes) first = message_encode(message);
    g_autoptr(Message) again = message_decode(bytes_view(first), NULL);
    g_assert(again != NULL);
    g_autoptr(GBytes) second = message_encode(again);
    g_assert(g_bytes_equal(first, second));
    return 0;
}
