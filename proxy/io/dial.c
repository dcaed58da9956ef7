/* Resolves names, and tries each address in turn. */
#include "proxy/io/dial.h"

#include <unistd.h>

#include "common/error.h"

typedef struct {
    Dial *dial; /* NULL once nobody waits for it. */
    Address *address;
    Resolved *resolved;
    GError *error;
} Lookup;

struct Dial {
    IoWatcher watcher;
    Upstreams *upstreams;
    DialFn done;
    void *owner;
    guint first, tried;
    GString *failures;

    /* Of the address being tried. */
    gint64 deadline;
    Lookup *lookup;
    Resolved *resolved;
    const Resolved *untried;
    GError *error;
};

void upstreams_avoid(Upstreams *upstreams, guint index)
{
    if (upstreams->preferred == index)
        upstreams->preferred = (index + 1) % upstreams->addresses->len;
}

const char *upstreams_name(const Upstreams *upstreams, guint index)
{
    return ((const Address *)upstreams->addresses->pdata[index])->text;
}

gboolean upstreams_are_listening(const Upstreams *upstreams)
{
    int fd = -1;
    for (guint i = 0; i < upstreams->addresses->len && fd < 0; i++)
        fd = socket_connect(upstreams->addresses->pdata[i], upstreams->timeout_ms, NULL);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static guint current_index(const Dial *dial)
{
    return (dial->first + dial->tried) % dial->upstreams->addresses->len;
}

static void forget_address(Dial *dial)
{
    if (dial->lookup != NULL)
        g_steal_pointer(&dial->lookup)->dial = NULL;
    g_clear_pointer(&dial->resolved, freeaddrinfo);
    g_clear_error(&dial->error);
    dial->untried = NULL;
}

void dial_cancel(Dial *dial)
{
    io_watcher_close(&dial->watcher);
    forget_address(dial);
    g_string_free(dial->failures, TRUE);
    g_free(dial);
}

static void finish(Dial *dial, int fd)
{
    DialFn done = dial->done;
    void *owner = dial->owner;
    guint index = current_index(dial);
    g_autofree char *failures = g_strdup(dial->failures->str);
    dial_cancel(dial);
    done(owner, fd, index, failures);
}

static void resolve(void *job)
{
    Lookup *lookup = job;
    lookup->resolved = address_resolve(lookup->address, &lookup->error);
}

static void take_resolved(void *job)
{
    g_autofree Lookup *lookup = job;
    g_autoptr(Resolved) resolved = lookup->resolved;
    g_autoptr(GError) error = lookup->error;
    address_free(lookup->address);
    Dial *dial = lookup->dial;
    if (dial == NULL)
        return;
    dial->lookup = NULL;
    dial->untried = dial->resolved = g_steal_pointer(&resolved);
    dial->error = g_steal_pointer(&error);
    io_watcher_wake(&dial->watcher);
}

static void restart_clock(Dial *dial)
{
    dial->deadline = g_get_monotonic_time() + (gint64)dial->upstreams->timeout_ms * 1000;
}

/* A name is looked up for each connection, as it may have moved. */
static void start_address(Dial *dial)
{
    const Address *address = dial->upstreams->addresses->pdata[current_index(dial)];
    restart_clock(dial);
    dial->lookup = g_new0(Lookup, 1);
    dial->lookup->dial = dial;
    dial->lookup->address = address_new(address->host, address->port);
    if (g_hostname_is_ip_address(address->host)) {
        resolve(dial->lookup);
        take_resolved(dial->lookup);
    } else {
        loop_offload(dial->watcher.loop, POOL_BRIEF, resolve, take_resolved, dial->lookup);
    }
}

static void give_up_address(Dial *dial)
{
    g_string_append_printf(dial->failures, "%s%s: %s", dial->tried > 0 ? "; " : "",
                           upstreams_name(dial->upstreams, current_index(dial)),
                           dial->error->message);
    upstreams_avoid(dial->upstreams, current_index(dial));
    forget_address(dial);
    if (++dial->tried < dial->upstreams->addresses->len)
        start_address(dial);
    else
        finish(dial, -1);
}

static void try_next(Dial *dial)
{
    io_watcher_close(&dial->watcher);
    while (dial->untried != NULL) {
        g_clear_error(&dial->error);
        int fd = socket_connect_start(dial->untried, &dial->error);
        dial->untried = dial->untried->ai_next;
        if (fd >= 0) {
            restart_clock(dial);
            io_watcher_start(&dial->watcher, fd);
            return;
        }
    }
    give_up_address(dial);
}

static void advance(void *owner)
{
    Dial *dial = owner;
    if (dial->watcher.events != 0 && socket_connect_finish(dial->watcher.fd, &dial->error)) {
        finish(dial, io_watcher_stop(&dial->watcher));
        return;
    }
    if (dial->error == NULL && (dial->lookup != NULL || dial->watcher.fd >= 0))
        g_set_error_literal(&dial->error, COMMON_ERROR, 0, "Connection timed out");
    try_next(dial);
}

Dial *dial_start(Loop *loop, Upstreams *upstreams, DialFn done, void *owner)
{
    Dial *dial = g_new(Dial, 1);
    *dial =
        (Dial){.upstreams = upstreams, .done = done, .owner = owner, .first = upstreams->preferred};
    dial->failures = g_string_new(NULL);
    io_watcher_init(&dial->watcher, loop, advance, dial);
    start_address(dial);
    return dial;
}

void dial_tick(Dial *dial)
{
    if (g_get_monotonic_time() >= dial->deadline)
        io_watcher_wake(&dial->watcher);
}
