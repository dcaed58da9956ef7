/*
 * Gathers the files of calls that overlap in time into one job, since a job takes many seconds
 * however little it copies. DistCp puts each listed file into one folder, under its own name. So a
 * job gets a private folder, and no two of its files may have one name.
 */
#include "host/stores/distcp.h"

#include <glib/gstdio.h>

#include "common/containers.h"
#include "common/log.h"
#include "host/files/child.h"

#define LIST_BLANK "list"
/* A job starts once no call has joined for the first, or it has been open for the second. */
#define QUIET_US (500 * G_TIME_SPAN_MILLISECOND)
#define GATHERING_US (5 * G_TIME_SPAN_SECOND)
/* Files whose names were taken are worth another job only if they are this large together. */
#define FURTHER_JOB_BYTES (G_GUINT64_CONSTANT(1) << 30)

typedef struct {
    BulkCopier copier;
    GStrv command;
    GCancellable *stop;
    guint parallel;

    GMutex lock;
    GCond changed;
    GHashTable *gathering; /* The Job of each route. */
    GHashTable *running;   /* The routes that have one. */
} DistCp;

typedef struct {
    Store *store;
    Location *folder;
    GString *list;
    GHashTable *names;
    gint64 opened_at, joined_at;
    guint calls;

    gboolean has_ended; /* From then on, only `calls` changes. */
    GError *error;
} Job;

/* What one call has in a job. */
typedef struct {
    Job *job;
    GHashTable *names; /* By FileTransfer. */
} Share;

/* ---- Which files go ---- */

/* Hive names the first file of every folder alike, but ids differ. */
static Location *locate_source(const FileTransfer *transfer)
{
    return transfer->source->locate_by_id != NULL
               ? transfer->source->locate_by_id(transfer->from, &transfer->facts)
               : location_with_path(transfer->from, transfer->from->path);
}

/* DistCp reads each line as a pattern, and a name with a colon as a URI. */
static gboolean can_list(const Location *source)
{
    return strpbrk(source->path, "*?[]{}\\:\r\n") == NULL;
}

/*
 * The files of one job come from one store, and go to one private folder. NULL for a file that no
 * job can take: a local path means another folder on each of a cluster's machines.
 */
static char *dup_route(const FileTransfer *transfer)
{
    g_autoptr(Location) folder = location_parent(transfer->to);
    return location_is_private(transfer->to) && !location_is_local(transfer->from) &&
                   !location_is_local(transfer->to)
               ? g_strjoin(" ", transfer->from->scheme, transfer->from->authority, folder->text,
                           NULL)
               : NULL;
}

/* ---- A job ---- */

static Job *job_new(const FileTransfer *transfer)
{
    g_autoptr(Location) parent = location_parent(transfer->to);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = g_strconcat("distcp-", unique, NULL);
    Job *job = g_new(Job, 1);
    *job = (Job){transfer->target, location_child(parent, name), g_string_new(NULL),
                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                 .opened_at = g_get_monotonic_time()};
    return job;
}

static void job_free(Job *job)
{
    g_autoptr(GError) error = NULL;
    if (!job->store->remove(job->store, job->folder, FALSE, &error))
        log_warning("DistCp's folder stays, and may be deleted: %s", error->message);
    location_free(job->folder);
    g_string_free(job->list, TRUE);
    g_hash_table_unref(job->names);
    g_clear_error(&job->error);
    g_free(job);
}

static gboolean run_command(const DistCp *self, const Job *job, GError **error)
{
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp("skep-distcp-XXXXXX", &path, error);
    if (descriptor < 0)
        return FALSE;
    g_close(descriptor, NULL);
    g_autofree char *list = g_strconcat("file:", path, NULL);
    gboolean is_done =
        g_file_set_contents_full(path, job->list->str, -1, G_FILE_SET_CONTENTS_NONE, 0600, error) &&
        command_run(self->command, LIST_BLANK, list, job->folder->text, self->stop, error);
    g_unlink(path);
    return is_done;
}

static void run_job(const DistCp *self, Job *job)
{
    log_info("DistCp is copying %u files to %s", g_hash_table_size(job->names), job->folder->text);
    if (!job->store->make_folder(job->store, job->folder, NULL, &job->error) ||
        !run_command(self, job, &job->error))
        log_warning("DistCp has failed: %s", job->error->message);
}

/* The first call of a job runs it. It holds the lock, except while it waits or the job runs. */
static void lead(DistCp *self, Job *job, const char *route)
{
    for (;;) {
        gint64 start = MIN(job->joined_at + QUIET_US, job->opened_at + GATHERING_US);
        if (g_hash_table_contains(self->running, route))
            g_cond_wait(&self->changed, &self->lock);
        else if (g_get_monotonic_time() < start)
            g_cond_wait_until(&self->changed, &self->lock, start);
        else
            break;
    }
    g_hash_table_remove(self->gathering, route);
    g_hash_table_add(self->running, g_strdup(route));
    g_mutex_unlock(&self->lock);
    run_job(self, job);
    g_mutex_lock(&self->lock);
    g_hash_table_remove(self->running, route);
    job->has_ended = TRUE;
    /* The calls that it frees come back with the next tables, so the next job waits for them. */
    Job *next = g_hash_table_lookup(self->gathering, route);
    if (next != NULL)
        next->opened_at = next->joined_at = g_get_monotonic_time();
    g_cond_broadcast(&self->changed);
}

static void add_files(Share *share, const GPtrArray *transfers, GPtrArray *left)
{
    FOR_EACH (FileTransfer, transfer, transfers) {
        g_autoptr(Location) source = locate_source(transfer);
        if (g_hash_table_contains(share->job->names, location_name(source))) {
            g_ptr_array_add(left, transfer);
            continue;
        }
        char *name = g_strdup(location_name(source));
        g_hash_table_add(share->job->names, name);
        g_hash_table_insert(share->names, transfer, name);
        g_string_append_printf(share->job->list, "%s\n", source->text);
    }
}

/* Returns when the job has ended. Those that it had no room for are added to `left`. */
static void join_job(DistCp *self, const char *route, const GPtrArray *transfers, Share *share,
                     GPtrArray *left)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    if (!g_hash_table_contains(self->gathering, route))
        g_hash_table_insert(self->gathering, g_strdup(route), job_new(transfers->pdata[0]));
    Job *job = share->job = g_hash_table_lookup(self->gathering, route);
    add_files(share, transfers, left);
    job->joined_at = g_get_monotonic_time();
    if (job->calls++ == 0)
        lead(self, job, route);
    while (!job->has_ended)
        g_cond_wait(&self->changed, &self->lock);
}

static void leave_job(DistCp *self, Job *job)
{
    g_mutex_lock(&self->lock);
    gboolean is_last = --job->calls == 0;
    g_mutex_unlock(&self->lock);
    if (is_last)
        job_free(job);
}

/* ---- Taking its copies ---- */

static gboolean has_whole_copy(const FileTransfer *transfer, const Location *copy)
{
    FileFacts facts = {0};
    return transfer->target->stat(transfer->target, copy, &facts, NULL) && !facts.is_folder &&
           facts.bytes == transfer->facts.bytes;
}

/* Where folders are not real, DistCp gives a lone file the name of the folder. */
static Location *find_copy(const Job *job, const FileTransfer *transfer, const char *name)
{
    g_autoptr(Location) copy = location_child(job->folder, name);
    if (has_whole_copy(transfer, copy))
        return g_steal_pointer(&copy);
    return g_hash_table_size(job->names) == 1 && has_whole_copy(transfer, job->folder)
               ? location_with_path(job->folder, job->folder->path)
               : NULL;
}

static gboolean place(const FileTransfer *transfer, const Location *copy, GError **error)
{
    Store *store = transfer->target;
    g_autoptr(GError) problem = NULL;
    gboolean is_placed = store->place_copy != NULL
                             ? store->place_copy(store, transfer, copy, &problem)
                             : store->remove(store, transfer->to, FALSE, &problem) &&
                                   store->move(store, copy, transfer->to, &problem);
    return is_placed || STORE_FAIL(error, UNAVAILABLE, "%s", problem->message);
}

/* What a failed job did copy is taken too. The rest is not left to this one machine. */
static void take_copy(gpointer item, gpointer argument)
{
    FileTransfer *transfer = item;
    const Share *share = argument;
    const Job *job = share->job;
    g_autoptr(Location) copy = find_copy(job, transfer, g_hash_table_lookup(share->names, item));
    if (!file_transfer_verify(transfer, &transfer->error))
        return;
    if (copy == NULL)
        (void)STORE_FAIL(&transfer->error, UNAVAILABLE, "DistCp has not copied %s: %s",
                         transfer->from->text,
                         job->error != NULL ? job->error->message
                                            : "its command succeeded, but left no whole copy");
    else
        transfer->is_placed =
            place(transfer, copy, &transfer->error) &&
            file_transfer_count(transfer, transfer->facts.bytes, &transfer->error);
}

static void take_copies(const DistCp *self, Share *share)
{
    GThreadPool *threads = g_thread_pool_new(take_copy, share, (int)self->parallel, FALSE, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, share->names);
    for (gpointer transfer = NULL; g_hash_table_iter_next(&each, &transfer, NULL);)
        g_thread_pool_push(threads, transfer, NULL);
    g_thread_pool_free(threads, FALSE, TRUE);
}

/* ---- A call ---- */

static guint64 count_bytes(const GPtrArray *transfers)
{
    guint64 bytes = 0;
    FOR_EACH (const FileTransfer, transfer, transfers)
        bytes += transfer->facts.bytes;
    return bytes;
}

static void copy_on_route(gpointer route, gpointer transfers, gpointer argument)
{
    DistCp *self = argument;
    g_autoptr(GPtrArray) left = g_ptr_array_ref(transfers);
    do {
        g_autoptr(GPtrArray) offered = g_steal_pointer(&left);
        g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
        Share share = {.names = names};
        left = g_ptr_array_new();
        join_job(self, route, offered, &share, left);
        take_copies(self, &share);
        leave_job(self, share.job);
    } while (count_bytes(left) >= FURTHER_JOB_BYTES && !g_cancellable_is_cancelled(self->stop));
}

static void copy(BulkCopier *copier, const GPtrArray *transfers)
{
    g_autoptr(GHashTable) routes =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (FileTransfer, transfer, transfers) {
        g_autoptr(Location) source = locate_source(transfer);
        g_autofree char *route = dup_route(transfer);
        if (route == NULL || !can_list(source))
            continue;
        if (!g_hash_table_contains(routes, route))
            g_hash_table_insert(routes, g_strdup(route), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(routes, route), transfer);
    }
    g_hash_table_foreach(routes, copy_on_route, copier);
}

static void free_copier(BulkCopier *copier)
{
    DistCp *self = (DistCp *)copier;
    g_strfreev(self->command);
    g_hash_table_unref(self->gathering);
    g_hash_table_unref(self->running);
    g_mutex_clear(&self->lock);
    g_cond_clear(&self->changed);
    g_free(self);
}

BulkCopier *distcp_new(const Settings *settings, GCancellable *stop, GError **error)
{
    GStrv command = command_parse(settings, DISTCP_SETTING, LIST_BLANK, error);
    if (command == NULL)
        return NULL;
    DistCp *self = g_new(DistCp, 1);
    *self = (DistCp){
        .copier = {copy, free_copier},
        .command = command,
        .stop = stop,
        .parallel = settings_number(settings, "skep.copy.parallel"),
        .gathering = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .running = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    return &self->copier;
}
