/*
 * Carries the policies of some databases from one Ranger's Hive service to another's. The export is
 * {"format", "origin", "isEmpty", "databases": {NAME: [POLICY]}, "needs": {NAME: [NEED]},
 * "groups": {NAME: [USER]}}. The first release wrote neither of the last two.
 */
#pragma once

#include "host/governance/endpoint.h"
#include "host/governance/export_context.h"

#define RANGER_EXPORT_FILE "extras/ranger.json"

enum { RANGER_EXPORT_FORMAT = 1 };

gboolean ranger_export(const Endpoint *source, const ExportContext *context, GError **error);
/* Safe to repeat. It goes on past a policy that is refused, and then fails. */
gboolean ranger_import(const Endpoint *target, const ExportContext *context, GError **error);
