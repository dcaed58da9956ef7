/* Whether this zone's metastore and proxies are alive, also while nobody writes. */
#pragma once

#include "engine/core.h"

struct Health *health_new(void);
void health_free(struct Health *health);

/* Where the host exchanges heartbeats, probes the metastore as often. */
void health_pump(Engine *engine);
json_t *run_proxies_linked(Engine *engine, const json_t *arguments, GError **error);

/* Whether anything has shown yet how the metastore is. */
gboolean health_knows_metastore(const Engine *engine);
gboolean health_metastore_is_down(const Engine *engine);
/* By name, the state of each. Empty if the host does not say. */
json_t *health_describe_proxies(const Engine *engine);
