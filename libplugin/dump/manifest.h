/*
 * What lies in the staging area (docs/dump-format.md). A manifest has an entry for each database,
 * function and table. An entry names its pieces, each of which is one packed change.
 */
#pragma once

#include "change/change.h"
#include "dump/store.h"

#define DUMPS_FOLDER "dumps"
#define ACKS_FOLDER "acks"
#define FILES_FOLDER "files"

char *dump_folder(guint64 sequence);
char *manifest_name(guint64 sequence);
/* The guint64 sequence numbers of the dumps, whole or not, in rising order. */
GArray *dumps_list(const skep_store *staging, GError **error);

json_t *entry_new(const Key *key);
/* It borrows the entry's names. Its `database` is NULL if the entry is malformed. */
Key entry_key(const json_t *entry);
/* A tree from Key to entry, which it borrows. Takes NULL. */
GTree *entries_by_key(const json_t *entries);

/* Writes a piece, and returns what its entry says of it. */
json_t *piece_write(const skep_store *staging, guint64 sequence, const Key *owner,
                    const char *label, const Change *change, GError **error);
/* Checks all of an entry's pieces, and adds up their bytes. SKEP_INVALID if one is missing or
 * damaged. */
gboolean entry_verify(const skep_store *staging, guint64 sequence, const json_t *entry,
                      guint64 *size, GError **error);
/* SKEP_INVALID if the piece is missing or damaged, or has a step for anything outside `owner`. */
Change *piece_read(const skep_store *staging, guint64 sequence, const json_t *piece,
                   const Key *owner, GError **error);
/* Applies a piece's steps to `objects`. A partition's step replaces its statistics and grants. */
void piece_replay(const Change *piece, ObjectSet *objects);
