/* Implements the helpers that the benchmarks' programs share. */
#include "support.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { REPLY_TIMEOUT_S = 30 };

void require(gboolean holds, const char *problem)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", problem);
    _exit(EXIT_FAILURE);
}

int number_from(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

Message read_message(const char *path)
{
    Message message;
    require(g_file_get_contents(path, &message.data, &message.size, NULL), "cannot read a file");
    return message;
}

gint64 now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

struct sockaddr_in loopback_address(const char *port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)number_from(port)),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

void send_at_once(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

int connect_to(const char *port)
{
    struct sockaddr_in address = loopback_address(port);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(fd, (struct sockaddr *)&address, sizeof address) == 0, "cannot connect");
    send_at_once(fd);
    struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_S};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    return fd;
}

void send_whole(int fd, Message message)
{
    require(send(fd, message.data, message.size, 0) == (ssize_t)message.size, "a call broke off");
}

void receive_like(int fd, Message expected, char *buffer)
{
    require(recv(fd, buffer, expected.size, MSG_WAITALL) == (ssize_t)expected.size,
            "a reply broke off");
}

void require_equal(Message expected, const char *buffer)
{
    require(memcmp(buffer, expected.data, expected.size) == 0, "a reply differs");
}
