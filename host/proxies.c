/* Accepts the proxies' connections, and sends them new rules. */
#include "host/proxies.h"

#include <errno.h>
#include <glib-unix.h>

#include "common/containers.h"
#include "common/json.h"
#include "common/link/link.h"
#include "common/log.h"
#include "host/proxy_link.h"

/* Connections that have not shown the token may not use up the host's descriptors. */
enum { MAX_UNAUTHENTICATED = 64 };

struct Proxies {
    ProxyLinkContext context; /* First, so that it leads back here. */
    GPtrArray *proxys;
    int listener;
    GSource *accepting, *ticker;
};

static void limit_unauthenticated(Proxies *proxies)
{
    guint count = 0;
    for (guint i = proxies->proxys->len; i-- > 0;)
        if (!proxy_link_is_greeted(proxies->proxys->pdata[i]) && ++count >= MAX_UNAUTHENTICATED)
            g_ptr_array_remove_index(proxies->proxys, i);
}

static gboolean on_connection(int listener, GIOCondition condition G_GNUC_UNUSED, void *argument)
{
    Proxies *proxies = argument;
    int fd = socket_accept(listener);
    if (fd >= 0 && zone_may_be_taken(proxies->context.zone)) {
        close(fd);
    } else if (fd >= 0) {
        limit_unauthenticated(proxies);
        g_ptr_array_add(proxies->proxys, proxy_link_new(&proxies->context, fd));
    } else if (errno == EMFILE || errno == ENFILE) {
        /* The listener stays readable, so pause until the next tick. */
        log_warning("Cannot accept a proxy: %s", g_strerror(errno));
        source_clear(&proxies->accepting);
    }
    return G_SOURCE_CONTINUE;
}

static void resume_accepting(Proxies *proxies)
{
    if (proxies->accepting == NULL && proxies->listener >= 0)
        proxies->accepting =
            loop_add(proxies->context.loop, g_unix_fd_source_new(proxies->listener, G_IO_IN),
                     G_SOURCE_FUNC(on_connection), proxies);
}

static void ignore_answer(void *argument G_GNUC_UNUSED, skep_status status G_GNUC_UNUSED,
                          skep_bytes answer G_GNUC_UNUSED)
{
}

static void report_linked_proxies(ProxyLinkContext *context)
{
    json_t *names = json_array();
    json_t *refusing = json_array();
    FOR_EACH (const ProxyLink, proxy, ((Proxies *)context)->proxys)
        if (proxy_link_linked_name(proxy) != NULL)
            json_array_append_new(proxy_link_has_outage(proxy) ? refusing : names,
                                  json_string(proxy_link_linked_name(proxy)));
    json_auto_t *arguments = json_pack("{soso}", "names", names, "refusing", refusing);
    g_autofree char *text = json_dumps(arguments, JSON_COMPACT);
    zone_command(context->zone, "proxy.linked", text, ignore_answer, NULL);
}

static gboolean on_tick(void *argument)
{
    Proxies *proxies = argument;
    if (proxies->proxys->len > 0 && zone_may_be_taken(proxies->context.zone)) {
        log_warning("Cannot renew this host's lease, so its proxies are sent to look for another");
        g_ptr_array_set_size(proxies->proxys, 0);
    }
    for (guint i = proxies->proxys->len; i-- > 0;)
        if (!proxy_link_tick(proxies->proxys->pdata[i]))
            g_ptr_array_remove_index(proxies->proxys, i);
    report_linked_proxies(&proxies->context);
    resume_accepting(proxies);
    return G_SOURCE_CONTINUE;
}

static void on_rules_changed(void *context, guint64 version, const char *document)
{
    const Proxies *proxies = context;
    FOR_EACH (ProxyLink, proxy, proxies->proxys)
        proxy_link_rules_changed(proxy, version, document);
}

Proxies *proxies_listen(const Address *address, const char *zone_name, const char *token,
                        Audit *audit, Zone *zone, Loop *loop, GError **error)
{
    if (!address_is_loopback(address) &&
        !token_check_strength(token, "skep.link.token.file", error))
        return NULL;
    int listener = socket_listen(address, error);
    if (listener < 0)
        return NULL;
    Proxies *proxies = g_new0(Proxies, 1);
    proxies->context = (ProxyLinkContext){zone,
                                          loop,
                                          zone_name,
                                          tls_context_new_shared(token, TRUE),
                                          audit,
                                          0,
                                          report_linked_proxies};
    proxies->proxys = g_ptr_array_new_with_free_func((GDestroyNotify)proxy_link_free);
    proxies->listener = listener;
    proxies->ticker = loop_add(loop, g_timeout_source_new(LINK_TICK_MS), on_tick, proxies);
    resume_accepting(proxies);
    zone_watch_rules(zone, on_rules_changed, proxies);
    return proxies;
}

void proxies_stop_listening(Proxies *proxies)
{
    source_clear(&proxies->accepting);
    if (proxies->listener >= 0)
        close(proxies->listener);
    proxies->listener = -1;
}

gboolean proxies_are_idle(const Proxies *proxies)
{
    FOR_EACH (const ProxyLink, proxy, proxies->proxys)
        if (proxy_link_has_output(proxy))
            return FALSE;
    return proxies->context.open_writes == 0;
}

void proxies_free(Proxies *proxies)
{
    zone_watch_rules(proxies->context.zone, NULL, NULL);
    proxies_stop_listening(proxies);
    source_clear(&proxies->ticker);
    g_ptr_array_unref(proxies->proxys);
    tls_context_free(proxies->context.tls);
    g_free(proxies);
}
