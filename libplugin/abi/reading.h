/* The ABI's functions that read metastores with no host. */
#pragma once

#include "skep.h"

skep_status abi_metastore_describe(const skep_connector *connector, const char *options,
                                   char **json, char **error);
skep_status abi_metastore_diff(const skep_connector *truth, const skep_connector *other,
                               const char *options, char **json, char **error);
skep_status abi_metastore_list(const skep_connector *connector, const char *options,
                               uint64_t unix_ms, char **json, char **error);
skep_status abi_metastore_table(const skep_connector *connector, const char *options, char **json,
                                char **error);
