/* Decides whether a call is safe to send again, and sends it. */
#include "proxy/call/failover.h"

#include "common/error.h"
#include "proxy/call/answer.h"
#include "proxy/call/interpret.h"
#include "proxy/call/send.h"

static gboolean may_repeat(const Call *call)
{
    return (call->phase == CALL_SENDING || (call->traits & SKEP_METHOD_REPEATS)) &&
           !call->start_is_dropped && !call->reply_began &&
           call->repeats < call->proxy->config->metastores.addresses->len;
}

/* The next metastore may be of another version. */
static void repeat(Call *call)
{
    call->repeats++;
    call->request_sent = 0;
    call->sending_began = FALSE;
    discard(call, &call->reply);
    if (call->original != NULL) {
        discard(call, &call->request);
        call->request = g_steal_pointer(&call->original);
    }
    if (call->is_interpreted)
        call_begin_interpreting(call);
    else
        call_start_sending(call);
}

void call_abandon(Call *call, const char *why, gboolean tries_next)
{
    backend_abandon(&call->caller->backend);
    if (tries_next && may_repeat(call)) {
        repeat(call);
        return;
    }
    g_autofree char *text =
        g_strdup_printf("Skep: %s: %s", call->phase == CALL_RELAYING ? UNANSWERED : UNSENT, why);
    call_hang_up(call, text);
}

void call_take_fault(Call *call, const GError *fault)
{
    if (fault->code == COMMON_PEER_LOST || fault->code == COMMON_UNREACHABLE) {
        call_abandon(call, fault->message, fault->code == COMMON_PEER_LOST);
        return;
    }
    backend_abandon(&call->caller->backend);
    /* Hive's client goes on after a failed set_ugi. It must not then run as somebody else. */
    if (sets_user(call))
        session_record(&call->caller->session, call->classified, bytes_of_array(call->request));
    call_fail(call, call->phase == CALL_RELAYING ? UNANSWERED : UNSENT, fault->message);
}
