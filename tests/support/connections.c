/* Preloaded into a process and its children: notes every internet address that they reach for. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

static void note(const char *host) {
    FILE *file = fopen(getenv("CONNECTIONS"), "a");
    fprintf(file, "%s %s\n", program_invocation_short_name, host);
    fclose(file);
}

static void note_address(const struct sockaddr *address) {
    char host[INET6_ADDRSTRLEN];
    if (address && address->sa_family == AF_INET)
        note(inet_ntop(AF_INET, &((struct sockaddr_in *)address)->sin_addr, host, sizeof host));
    if (address && address->sa_family == AF_INET6)
        note(inet_ntop(AF_INET6, &((struct sockaddr_in6 *)address)->sin6_addr, host, sizeof host));
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

int connect(int fd, const struct sockaddr *address, socklen_t length) {
    note_address(address);
    return REAL(connect)(fd, address, length);
}

int bind(int fd, const struct sockaddr *address, socklen_t length) {
    note_address(address);
    return REAL(bind)(fd, address, length);
}

ssize_t sendto(int fd, const void *data, size_t size, int flags, const struct sockaddr *address,
               socklen_t length) {
    note_address(address);
    return REAL(sendto)(fd, data, size, flags, address, length);
}

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **found) {
    if (host) note(host);
    return REAL(getaddrinfo)(host, service, hints, found);
}
