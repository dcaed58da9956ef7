/* Gives each step a phase, sorts the steps by it, and cuts them into groups. */
#include "apply/sequence.h"

#include "hive/constraint.h"
#include "hive/table.h"

/* A metastore hangs up on a request of over 100 MB, by default. Thrift's binary form is larger. */
enum { MAX_GROUP_BYTES = 8 * 1024 * 1024 };

typedef enum {
    PHASE_REMOVE_FOREIGN_KEYS,
    PHASE_REMOVE_DETAILS, /* Before a rename, as they go under the old name. */
    PHASE_PUT_DATABASES,
    PHASE_RENAME_TABLES,
    PHASE_PUT_TABLES,
    PHASE_PUT_INDEXES,
    PHASE_PUT_INDEX_TABLES, /* Hive adds an index only if its table is not there yet. */
    PHASE_RENAME_PARTITIONS,
    PHASE_REMOVE_PARTITIONS,
    PHASE_PUT_PARTITIONS,
    PHASE_REMOVE_TABLES,
    PHASE_REMOVE_INDEX_TABLES, /* Hive drops one only with its index, so by now it is gone. */
    PHASE_PUT_DETAILS,
    PHASE_PUT_FOREIGN_KEYS,
    PHASE_REMOVE_DATABASES,
} Phase;

typedef struct {
    const Step *step;
    Phase phase;
} PhasedStep;

static Value *open_either(const Step *step)
{
    return image_open(step->after.image != NULL ? step->after.image : step->before.image);
}

static gboolean is_foreign_key(const Step *step)
{
    g_autoptr(Value) constraint = open_either(step);
    return value_field(constraint, CONSTRAINT_FOREIGN_KEY) != NULL;
}

static gboolean is_index_table(const Step *step)
{
    g_autoptr(Value) table = open_either(step);
    return step_key(step)->kind == SKEP_OBJECT_TABLE && table_has_type(table, TABLE_TYPE_INDEX);
}

static Phase phase_of(const Step *step)
{
    gboolean removes = step->after.key == NULL;
    switch (step_key(step)->kind) {
    case SKEP_OBJECT_DATABASE:
        return removes ? PHASE_REMOVE_DATABASES : PHASE_PUT_DATABASES;
    case SKEP_OBJECT_FUNCTION:
    case SKEP_OBJECT_TABLE:
        if (removes)
            return is_index_table(step) ? PHASE_REMOVE_INDEX_TABLES : PHASE_REMOVE_TABLES;
        if (step_renames(step))
            return PHASE_RENAME_TABLES;
        return is_index_table(step) ? PHASE_PUT_INDEX_TABLES : PHASE_PUT_TABLES;
    case SKEP_OBJECT_INDEX:
        return removes ? PHASE_REMOVE_DETAILS : PHASE_PUT_INDEXES;
    case SKEP_OBJECT_PARTITION:
        if (removes)
            return PHASE_REMOVE_PARTITIONS;
        return step_renames(step) ? PHASE_RENAME_PARTITIONS : PHASE_PUT_PARTITIONS;
    case SKEP_OBJECT_CONSTRAINT:
        if (is_foreign_key(step))
            return removes ? PHASE_REMOVE_FOREIGN_KEYS : PHASE_PUT_FOREIGN_KEYS;
        G_GNUC_FALLTHROUGH;
    default:
        return removes ? PHASE_REMOVE_DETAILS : PHASE_PUT_DETAILS;
    }
}

static int compare_tables(const Key *a, const Key *b)
{
    if (a == NULL || b == NULL)
        return 0;
    Key left = key_of_table(a);
    Key right = key_of_table(b);
    return key_compare(&left, &right, NULL);
}

/* Zero for two steps that may share a group. */
static int compare_groups(const PhasedStep *a, const PhasedStep *b)
{
    const Key *left = step_key(a->step);
    const Key *right = step_key(b->step);
    int order = (int)a->phase - (int)b->phase;
    if (order == 0)
        order = compare_tables(left, right);
    if (order == 0)
        order = (int)left->kind - (int)right->kind;
    if (order == 0 && a->phase == PHASE_RENAME_PARTITIONS)
        order = compare_tables(a->step->before.key, b->step->before.key);
    if (order == 0 && left->kind == SKEP_OBJECT_FUNCTION)
        order = key_compare(left, right, NULL);
    return order;
}

static int compare_phased(gconstpointer a, gconstpointer b)
{
    int order = compare_groups(a, b);
    return order != 0 ? order
                      : key_compare(step_key(((const PhasedStep *)a)->step),
                                    step_key(((const PhasedStep *)b)->step), NULL);
}

GPtrArray *sequence_steps(const Change *change, guint batch_size)
{
    g_autoptr(GArray) phased = g_array_sized_new(FALSE, FALSE, sizeof(PhasedStep), change->len);
    FOR_EACH (const Step, step, change)
        g_array_append_vals(phased, &(PhasedStep){step, phase_of(step)}, 1);
    g_array_sort(phased, compare_phased);

    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    GPtrArray *group = NULL;
    gsize bytes = 0;
    for (guint i = 0; i < phased->len; i++) {
        const PhasedStep *next = &g_array_index(phased, PhasedStep, i);
        gsize size =
            next->step->after.image != NULL ? g_bytes_get_size(next->step->after.image) : 0;
        if (group == NULL || group->len >= batch_size || bytes + size > MAX_GROUP_BYTES ||
            compare_groups(next - 1, next) != 0) {
            g_ptr_array_add(groups, group = g_ptr_array_new());
            bytes = 0;
        }
        bytes += size;
        g_ptr_array_add(group, (gpointer)next->step);
    }
    return groups;
}
