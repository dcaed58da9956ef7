/* The commands that look into this zone's catalog (docs/check-and-repair.md). */
#pragma once

#include "engine/command.h"

gboolean run_list_databases(Engine *engine, Command *command, GError **error);
gboolean run_get_database(Engine *engine, Command *command, GError **error);
gboolean run_list_tables(Engine *engine, Command *command, GError **error);
gboolean run_get_table(Engine *engine, Command *command, GError **error);
gboolean run_summarize(Engine *engine, Command *command, GError **error);
gboolean run_list_directories(Engine *engine, Command *command, GError **error);
gboolean run_diagnose_zone(Engine *engine, Command *command, GError **error);
gboolean run_diagnose_database(Engine *engine, Command *command, GError **error);
gboolean run_try_writing(Engine *engine, Command *command, GError **error);
gboolean run_explain(Engine *engine, Command *command, GError **error);
gboolean run_list_partitions(Engine *engine, Command *command, GError **error);
gboolean run_preview(Engine *engine, Command *command, GError **error);
