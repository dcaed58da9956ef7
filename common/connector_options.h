/* How to reach the zone's metastore, from the settings. */
#pragma once

#include "common/settings.h"
#include "skep.h"

/* The result borrows from `settings`. */
skep_connector_options *connector_options_read(const Settings *settings, GError **error);
void connector_options_free(skep_connector_options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(skep_connector_options, connector_options_free)

/* The SASL protection that a setting names. */
skep_protection settings_protection(const Settings *settings, const char *name);

/* A connector with those options to the metastores at `uris`. */
gboolean connector_open(const skep_api *api, const Settings *settings, const char *uris,
                        skep_connector **connector, GError **error);
