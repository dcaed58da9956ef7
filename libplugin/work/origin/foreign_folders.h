/* Works out from other zones' inventories which folders are theirs, and must not be taken. */
#pragma once

#include "work/origin/write_work.h"

/* `work->inventories` is a struct of these. */
enum {
    INVENTORIES_BY_ZONE = 1, /* A PEER struct for each other zone that may share storage. */
    INVENTORIES_DROPPED,     /* The database's external tables that were just dropped. */
};
enum { DROPPED_KEY = 1, DROPPED_FOLDER };
enum {
    PEER_ZONE = 1,
    PEER_ANSWER,   /* Absent if it gave none. */
    PEER_DIVERGED, /* Then the keys of the tables that it has reported as diverged, */
    PEER_UNLISTED, /* unless they were too many to report. */
};

/* A folder in which another zone has a table or partition that the origin does not. */
typedef struct {
    const char *zone;
    Key *table;
    char *folder;
} ForeignFolder;

typedef struct {
    GPtrArray *all;
    gboolean is_complete; /* Every zone has answered in full. */
} ForeignFolders;

/* `reading` has the objects that the write may change. */
ForeignFolders foreign_folders_find(const WriteWork *work, ObjectSet *reading);
void foreign_folders_clear(ForeignFolders *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ForeignFolders, foreign_folders_clear)

/* One spelling for each place, as a ForeignFolder has it. Takes NULL. */
char *folder_spelling(const Work *work, const char *location);
/* The same for the folder of a table or partition; NULL for any other object. */
char *folder_of_image(const Work *work, const Key *key, GBytes *image);
