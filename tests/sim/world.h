/* The parts of a run, and how they refer to each other. */
#pragma once

#include "fibre.h"
#include "file_history.h"
#include "order.h"
#include "query_engines.h"

typedef struct BypassHistory BypassHistory;
typedef struct World World;
typedef struct Zone Zone;
typedef struct Worker Worker;

/* One incarnation of a zone's host. */
typedef struct {
    Zone *zone;
    Gate gate;
    OrderReader reader;
    skep_connector connector;
    skep_storage storage;
    skep_engine *engine;
    GPtrArray *workers;
    Worker *running;
    guint64 wake_time;   /* 0 if no tick is wanted. */
    guint futile_steps;  /* Callbacks since it died. */
    gboolean registered; /* Whether the zone's proxy is. */
} Process;

struct Zone {
    World *world;
    guint index;
    char name[16];
    Files *files; /* NULL if it uses the first zone's. */
    Model *model;
    QueryEngines *query_engines;
    GTree *saved;      /* Key to GBytes. */
    GTree *file_index; /* Likewise. */
    skep_rules *rules; /* Its proxy's. */
    Process *process;  /* NULL while the host is down. */
    guint64 incarnation;
    Outage outage;
    Skips skips;
    guint64 metastore_down_until;
    gboolean metastore_throws; /* While it is down, it answers each call with an exception. */
    guint random_exceptions;   /* Those that it has thrown while it was up. */
    guint64 refuses_until;     /* Till then it answers reads, and throws at the calls that */
    const char *refused_calls; /* begin so, or with NULL at every write. */
    guint calls;               /* That its hosts have made. */
    guint call_delay;          /* Each call to its metastore takes this much longer. */
    guint64 disk_full_until;
    guint64 store_down_until;   /* For every zone's host. */
    guint64 files_stuck_until;  /* For its metastore: see Faults. */
    guint open_listings;        /* Those of its host that are between two entries. */
    const ClientWrite *landing; /* The client's call that has just changed it, for the watcher. */
    guint64
        stranding; /* The change that has renamed an object without its folder, until it ends. */
    gboolean has_told_of_fork, has_told_of_files;
    guint copied_files;            /* By its hosts, into its storage. */
    guint64 metastore_hangs_until; /* For the reading that tests it. */
    gboolean lacks_heartbeats;     /* Its next host is of a release without them. */
    guint64 clock_offset;          /* Set it only while its host is down. */
    const char *unheard_save;      /* The next save of a key that begins so is stored, but fails. */
    guint late_delay;       /* If set, its next writing call gets no answer, and lands this late. */
    guint crash_countdown;  /* Steps until its host crashes. 0: never. */
    guint downtime;         /* How long it stays down after its next crash. */
    gboolean left;          /* It was evicted, or left the rules, so it may differ. */
    gboolean is_warned_of;  /* Another has logged that its expired write may have moved files. */
    gboolean has_unmovable; /* It has files that cannot be moved back, as excuses.c accepts. */
    gboolean has_warned_of_exchange;
    gboolean has_diverged; /* It has marked some object so. */
    gboolean was_evicted;  /* For a while, in which the log was not kept for it. */
    gboolean was_restored;
    guint64 restored_after; /* The order's head then. No later change can be a replay. */
    gboolean has_replay_misfit;
    gboolean has_told_stale; /* And has not yet said that it is up to date again. */
    guint64 copied_at;       /* When its state was copied, */
    guint64 applied_at;      /* and when it first applied a change that the copy lacks, or 0. */
    gboolean
        must_notice; /* The order has had time to hear of work that its restored state lacks. */
};

struct World {
    Scheduler scheduler;
    Plan plan;
    const skep_api *api;
    Order *order;
    History *history;              /* NULL if the plan is unchecked, */
    FileHistory *file_history;     /* and this also if it mirrors. */
    BypassHistory *bypass_history; /* NULL unless it follows. */
    /* If set, it is called whenever a host or a metastore may have changed what a reader sees. */
    void (*watch)(void *watcher, Zone *zone);
    void *watcher;
    Zone zones[MAX_ZONES];
    GHashTable *writes; /* ClientWrite by id. */
    guint last_write;
    guint open_writes;
    guint64 calm_from; /* When the last call has landed, and the last outage has ended. */
    gboolean has_lost_index;
    gboolean met_unmovable; /* These five are the outcomes that excuses.c accepts. */
    gboolean met_lost_zone;
    gboolean met_missed_move;
    gboolean met_unseen_exchange;
    gboolean met_replay;
    gboolean met_overrun; /* A direct write came between an engine's reading and its call. */
    gboolean met_warning; /* A host has removed one, and only its log says so. */
    gboolean met_report;  /* A run with direct writes has ended with something diverged or held. */
    gint64 model_microseconds;
    GPtrArray *processes; /* Dead ones too: events still point at their gates. */
    GPtrArray *idle_fibres;
};

static inline Scheduler *scheduler_of(const Zone *zone)
{
    return &zone->world->scheduler;
}

static inline void zone_has_changed(Zone *zone)
{
    if (zone->world->watch != NULL)
        zone->world->watch(zone->world->watcher, zone);
}
