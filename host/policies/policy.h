/* A policy is a flat JSON object (docs/policies.md). A single run has one with no name. */
#pragma once

#include "host/policies/services.h"

#define THIS_ZONE "local"

typedef enum {
    POLICY_DUMP, /* From a metastore to a staging area. */
    POLICY_LOAD, /* From a staging area to a metastore. */
    POLICY_COPY, /* From one metastore to another. */
} PolicyKind;

/* With its text trimmed and its defaults filled in; or NULL, with an error that names the field. */
json_t *policy_clean(const HostServices *services, const json_t *given, GError **error);
/* For dump.start and load.start, whose arguments have `staging` in place of both ends. */
json_t *policy_for_one_run(const HostServices *services, PolicyKind kind, const json_t *arguments,
                           GError **error);

PolicyKind policy_kind(const json_t *policy);
/* Whose Ranger or Atlas the policy exports from, or imports into. */
Server policy_server(const json_t *policy, gboolean is_import);
/* Those of its fields that the library takes. */
json_t *policy_options(const json_t *policy);
