/* The replicated state takes or refuses any entries, and its snapshot can always be restored. */
#include "change/change.h"
#include "state/entry.h"
#include "state/snapshot.h"
#include "target.h"
#include "wire/pack.h"

static void heard(void *context G_GNUC_UNUSED, Claim *claim G_GNUC_UNUSED)
{
}

static void ended(void *context G_GNUC_UNUSED, const Claim *claim G_GNUC_UNUSED,
                  ClaimState state G_GNUC_UNUSED, GBytes *change G_GNUC_UNUSED)
{
}

static void joined(void *context G_GNUC_UNUSED, const char *zone G_GNUC_UNUSED,
                   guint64 earlier G_GNUC_UNUSED)
{
}

static void taken(void *context G_GNUC_UNUSED, const Entry *entry G_GNUC_UNUSED,
                  const GError *error G_GNUC_UNUSED)
{
}

static const StateListener DEAF = {NULL, heard, heard, ended, joined, .proposal_taken = taken};

/* Changes and snapshots are compressed, which would hide their structure from the fuzzer. */
static void try_as_packed(skep_bytes part)
{
    value_free(unpack(part, NULL));
    g_autoptr(Value) value = struct_decode(SKEP_PROTOCOL_COMPACT, part, NULL);
    if (value == NULL)
        return;
    g_autoptr(GBytes) packed = pack(value);
    g_autoptr(Change) change = change_unpack(packed, NULL);
    g_autoptr(ReplicatedState) replicated = replicated_new(DEAF);
    replicated_restore(replicated, bytes_view(packed), NULL);
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autoptr(ReplicatedState) replicated = replicated_new(DEAF);
    skep_bytes input = {data, size};
    guint64 position = 0;
    for (skep_bytes part; take_part(&input, &part);) {
        try_as_packed(part);
        position++;
        g_autoptr(GBytes) entry =
            entry_encode(&(Entry){"zone1", 1, position, .chunks = 1, .payload = part});
        if (!replicated_take(replicated, position, part, NULL) &&
            !replicated_take(replicated, position, bytes_view(entry), NULL))
            return 0;
    }
    g_autoptr(GBytes) snapshot = replicated_snapshot(replicated);
    g_autoptr(ReplicatedState) restored = replicated_new(DEAF);
    g_assert(replicated_restore(restored, bytes_view(snapshot), NULL));
    return 0;
}
