/* The commands that look into this zone's catalog (docs/check-and-repair.md). */
#pragma once

#include "engine/command.h"
#include "scan/catalog_reader.h"

/* A function of scan/ or diagnose/ that answers a query. It blocks, so it runs on a worker. */
typedef json_t *(*CatalogReader)(const CatalogQuery *query, GError **error);

gboolean run_query(Engine *engine, Command *command, const Ruleset *rules, CatalogReader reader,
                   GError **error);
/* Queries under the rules as they would be with one more Hive rule, which is not stored. */
gboolean run_preview(Engine *engine, Command *command, GError **error);
