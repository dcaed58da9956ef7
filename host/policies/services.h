/* What policies and their runs borrow from the host. Any thread may use it. */
#pragma once

#include "api/commands.h"
#include "common/json.h"
#include "host/events/events.h"
#include "host/governance/governance.h"
#include "host/state/state.h"

typedef struct {
    const skep_api *api;
    const Settings *settings;
    ApiCommands engine;
    const skep_connector *connector; /* To this zone's metastore. */
    skep_engine_options limits;
    State *state; /* The zone's. */
    Events *events;
    Governance *governance;
} HostServices;

/* The codes of this domain are skep_status values. */
#define POLICY_ERROR g_quark_from_static_string("skep-policy-error")
/* These set `*error`, and are FALSE or NULL. */
#define POLICY_FAIL(error, status, ...)                                                            \
    (g_set_error(error, POLICY_ERROR, status, __VA_ARGS__), FALSE)
#define POLICY_FAIL_NULL(error, status, ...) ((void)POLICY_FAIL(error, status, __VA_ARGS__), NULL)

static inline gint64 unix_now_ms(void)
{
    return g_get_real_time() / 1000;
}
