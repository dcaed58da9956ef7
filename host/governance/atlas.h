/*
 * Carries the entities of some databases from one Atlas to another. Each export holds all that has
 * changed since the last one that the target imported, so none depends on an earlier file.
 */
#pragma once

#include "host/governance/endpoint.h"
#include "host/governance/export_context.h"

/* Each goes on past a database that fails, and then fails. */
gboolean atlas_export(const Endpoint *source, const ExportContext *context, GError **error);
gboolean atlas_import(const Endpoint *target, const ExportContext *context, GError **error);
