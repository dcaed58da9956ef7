/* Keeps the holds, faults and totals behind one mutex. */
#include "files/folder_board.h"

#include "match/path.h"

struct FolderBoard {
    GMutex mutex;
    GTree *holders; /* Path to a number. */
    GTree *held;    /* Number to an array of the paths in `holders`. */
    GTree *faults;  /* A set of FolderFault. */
    LedgerCache *ledgers;
    FileTotals totals;
    guint landings;
    gboolean is_being_swept;
};

static void fault_free(FolderFault *fault)
{
    g_free(fault->path);
    key_unref(fault->key);
    g_free(fault->reason);
    g_free(fault);
}

static FolderFault *fault_copy(const FolderFault *fault)
{
    FolderFault copy = {fault->kind, g_strdup(fault->path), key_ref(fault->key),
                        g_strdup(fault->reason)};
    return g_memdup2(&copy, sizeof copy);
}

static int compare_faults(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    const FolderFault *left = a;
    const FolderFault *right = b;
    return g_strcmp0(left->path, right->path) ?: (int)left->kind - (int)right->kind;
}

FolderBoard *folder_board_new(void)
{
    FolderBoard *board = g_new0(FolderBoard, 1);
    g_mutex_init(&board->mutex);
    board->holders = g_tree_new_full(compare_strings, NULL, g_free, g_free);
    board->held = number_tree_new((GDestroyNotify)g_ptr_array_unref);
    board->faults = g_tree_new_full(compare_faults, NULL, (GDestroyNotify)fault_free, NULL);
    board->ledgers = ledger_cache_new();
    return board;
}

void folder_board_free(FolderBoard *board)
{
    g_mutex_clear(&board->mutex);
    g_tree_unref(board->holders);
    g_tree_unref(board->held);
    g_tree_unref(board->faults);
    ledger_cache_free(board->ledgers);
    g_free(board);
}

LedgerCache *folder_board_ledgers(FolderBoard *board)
{
    return board->ledgers;
}

gboolean folder_board_hold(FolderBoard *board, const char *path, guint64 holder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    const guint64 *present = g_tree_lookup(board->holders, path);
    if (present != NULL)
        return *present == holder;
    GPtrArray *paths = g_tree_lookup(board->held, &holder);
    if (paths == NULL)
        g_tree_insert(board->held, number_new(holder), paths = g_ptr_array_new());
    char *own = g_strdup(path);
    g_tree_insert(board->holders, own, number_new(holder));
    g_ptr_array_add(paths, own);
    return TRUE;
}

void folder_board_release(FolderBoard *board, guint64 holder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    const GPtrArray *paths = g_tree_lookup(board->held, &holder);
    if (paths == NULL)
        return;
    FOR_EACH (const char, path, paths)
        g_tree_remove(board->holders, path);
    g_tree_remove(board->held, &holder);
}

gboolean folder_board_begin_landing(FolderBoard *board)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    board->landings += board->is_being_swept ? 0 : 1;
    return !board->is_being_swept;
}

void folder_board_end_landing(FolderBoard *board)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    board->landings--;
}

gboolean folder_board_begin_sweep(FolderBoard *board)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    board->is_being_swept = board->landings == 0;
    return board->is_being_swept;
}

void folder_board_end_sweep(FolderBoard *board)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    board->is_being_swept = FALSE;
}

gboolean folder_board_set_fault(FolderBoard *board, FaultKind kind, const char *path,
                                const Key *key, const char *reason)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    const FolderFault fault = {kind, (char *)path, (Key *)key, (char *)reason};
    if (reason == NULL)
        return g_tree_remove(board->faults, &fault);
    GTreeNode *known = g_tree_lookup_node(board->faults, &fault);
    gboolean is_news =
        known == NULL || !g_str_equal(((FolderFault *)g_tree_node_key(known))->reason, reason);
    g_tree_replace(board->faults, fault_copy(&fault), NULL);
    return is_news;
}

char *folder_board_find_fault(FolderBoard *board, const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    GTreeNode *node = g_tree_lower_bound(board->faults, &(FolderFault){.path = (char *)path});
    const FolderFault *fault = node != NULL ? g_tree_node_key(node) : NULL;
    return fault != NULL && g_str_equal(fault->path, path) ? g_strdup(fault->reason) : NULL;
}

void folder_board_forget(FolderBoard *board, const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    GTreeNode *node = g_tree_lower_bound(board->faults, &(FolderFault){.path = (char *)path});
    while (node != NULL) {
        const FolderFault *fault = g_tree_node_key(node);
        if (!g_str_has_prefix(fault->path, path))
            return;
        node = g_tree_node_next(node);
        if (path_below_as_spelt(path, fault->path) != NULL)
            g_tree_remove(board->faults, fault);
    }
}

guint folder_board_count_faults(FolderBoard *board)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    return (guint)g_tree_nnodes(board->faults);
}

GPtrArray *folder_board_list_faults(FolderBoard *board, guint limit, guint *total)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    GPtrArray *faults = g_ptr_array_new_with_free_func((GDestroyNotify)fault_free);
    FOR_EACH_NODE (node, board->faults) {
        if (faults->len == limit)
            break;
        g_ptr_array_add(faults, fault_copy(g_tree_node_key(node)));
    }
    *total = (guint)g_tree_nnodes(board->faults);
    return faults;
}

void folder_board_count(FolderBoard *board, FileTotals more)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    board->totals.fetched_files += more.fetched_files;
    board->totals.fetched_bytes += more.fetched_bytes;
    board->totals.adopted_files += more.adopted_files;
    board->totals.trashed_files += more.trashed_files;
    board->totals.conflicts += more.conflicts;
}

FileTotals folder_board_totals(FolderBoard *board)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    return board->totals;
}
