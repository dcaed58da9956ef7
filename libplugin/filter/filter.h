/* Chooses partitions by their names: by values, by fixed dates or by a sliding window. */
#pragma once

#include "base/base.h"
#include "common/option.h"

/* For the list of any command that takes a filter. */
/* clang-format off */
#define FILTER_ARGUMENTS                                                                           \
    {TEXT_OPTION("partitionValues")}, {TEXT_OPTION("datePatterns")},                               \
    {TEXT_OPTION("from")}, {TEXT_OPTION("to")},                                                    \
    {TEXT_OPTION("timeZone")}
/* clang-format on */

/* Immutable, so threads may share one. */
typedef struct skep_filter Filter;

/* `arguments` are checked, and may hold others too. A sliding window is placed at `unix_ms`. */
Filter *filter_new(const json_t *arguments, guint64 unix_ms, GError **error);
void filter_free(Filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

/* A condition on a key that the partition lacks does not apply. */
skep_choice filter_choose(const Filter *filter, const char *partition_name);
/* The keys that it has conditions on, in lower case. Release the list with g_list_free. */
GList *filter_keys(const Filter *filter);
gboolean filter_is_empty(const Filter *filter);
gboolean filter_slides(const Filter *filter);
