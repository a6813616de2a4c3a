/* Preloaded into every JVM: a socket bound to all interfaces is bound to loopback instead.
 *
 * MapReduce's application master and shuffle handler listen on 0.0.0.0 whatever the settings
 * say, and this cluster runs any command that it is sent, with no login. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t length) {
    const struct sockaddr *requested = address.__sockaddr__;
    struct sockaddr_in loopback;
    if (requested->sa_family == AF_INET && address.__sockaddr_in__->sin_addr.s_addr == INADDR_ANY) {
        loopback = *address.__sockaddr_in__;
        loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        requested = (const struct sockaddr *)&loopback;
    }
    return syscall(SYS_bind, socket, requested, length);
}
