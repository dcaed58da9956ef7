/* Test data and scratch files for the host's tests. */
#include "tests/unit/host/support.h"

#include <ftw.h>
#include <stdio.h>

GBytes *noise(guint32 seed, gsize size)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    guint8 *data = g_malloc(size);
    for (gsize i = 0; i < size; i++)
        data[i] = g_rand_int(random);
    return g_bytes_new_take(data, size);
}

guint64 append_bytes(Order *order, GBytes *bytes)
{
    g_autoptr(GArray) entries = order_entries_new();
    order_entries_add(entries, 0, bytes);
    guint64 previous = 0;
    assert_ok(order->append(order, entries, &previous, &error));
    return ORDER_ENTRY(entries, 0)->position;
}

guint64 append_text(Order *order, const char *text)
{
    return append_bytes(order, g_bytes_new(text, strlen(text)));
}

guint64 head_of(Order *order)
{
    guint64 head = 0;
    assert_ok(order->head(order, &head, &error));
    return head;
}

typedef struct {
    GArray *entries;
    guint wanted;
    GCancellable *stop;
} Reading;

static void take_page(void *argument, GArray *entries, guint64 head)
{
    Reading *reading = argument;
    assert_true(head >= ORDER_ENTRY(entries, entries->len - 1)->position);
    for (guint i = 0; i < entries->len && reading->entries->len < reading->wanted; i++)
        order_entries_add(reading->entries, ORDER_ENTRY(entries, i)->position,
                          g_bytes_ref(ORDER_ENTRY(entries, i)->bytes));
    if (reading->entries->len == reading->wanted)
        g_cancellable_cancel(reading->stop);
}

GArray *try_read(Order *order, guint64 position, guint count, GError **error)
{
    g_autoptr(GArray) entries = order_entries_new();
    g_autoptr(GCancellable) stop = g_cancellable_new();
    if (!order->follow(order, position, take_page, &(Reading){entries, count, stop}, stop, error))
        return NULL;
    return g_steal_pointer(&entries);
}

GArray *read_entries(Order *order, guint64 position, guint count)
{
    GArray *entries = NULL;
    assert_ok(entries = try_read(order, position, count, &error));
    return entries;
}

void assert_same_entries(GArray *actual, GArray *expected, guint first_expected)
{
    assert_int_equal(actual->len, expected->len - first_expected);
    for (guint i = 0; i < actual->len; i++) {
        const OrderEntry *wanted = ORDER_ENTRY(expected, first_expected + i);
        assert_int_equal(ORDER_ENTRY(actual, i)->position, wanted->position);
        assert_true(g_bytes_equal(ORDER_ENTRY(actual, i)->bytes, wanted->bytes));
    }
}

static const char *scratch_folder(void);

static int remove_file(const char *path, const struct stat *status G_GNUC_UNUSED,
                       int kind G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

static void remove_scratch_folder(void)
{
    nftw(scratch_folder(), remove_file, 8, FTW_DEPTH | FTW_PHYS);
}

static const char *scratch_folder(void)
{
    static char *folder;
    if (folder == NULL) {
        folder = g_dir_make_tmp("skep-host-XXXXXX", NULL);
        assert_non_null(folder);
        atexit(remove_scratch_folder);
    }
    return folder;
}

char *scratch_path(const char *name)
{
    return g_build_filename(scratch_folder(), name, NULL);
}
