/* What a zone's work may use from any thread: the host's callbacks, and the options. */
#pragma once

#include "agreed/agreed_catalog.h"
#include "files/folder_board.h"
#include "scan/left_out_folders.h"

typedef struct {
    skep_host host;
    skep_engine_options options;
    FolderBoard *board;
    LeftOutFolders *left_out;
    AgreedCatalog *agreed;   /* NULL if only Skep writes to the metastore. */
    gint translation_credit; /* For each Metastore. Atomic, and changed through a const Runtime. */
} Runtime;

/* A write's id is its claim's position. */
void runtime_log_write(const Runtime *runtime, skep_log_level level, guint64 claim,
                       const char *format, ...) G_GNUC_PRINTF(4, 5);
#define runtime_log(runtime, level, ...) runtime_log_write(runtime, level, 0, __VA_ARGS__)
