/* Preloaded, it fails every write under $READ_ONLY_FOLDER while the file $READ_ONLY_WHILE exists,
   as when the system turns a failing disk read-only under programs that have files open. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int refused(const char *path) {
    const char *folder = getenv("READ_ONLY_FOLDER"), *flag = getenv("READ_ONLY_WHILE");
    int before = errno;
    int yes = folder && flag && !strncmp(path, folder, strlen(folder)) && !access(flag, F_OK);
    errno = yes ? EROFS : before;
    return yes;
}

static int refused_file(int file) {
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && refused(path);
}

#define GUARD(type, name, parameters, arguments, condition, failure) \
    type name parameters { \
        return condition ? failure : ((type(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
    }

GUARD(ssize_t, write, (int f, const void *b, size_t n), (f, b, n), refused_file(f), -1)
GUARD(ssize_t, pwrite64, (int f, const void *b, size_t n, off64_t at), (f, b, n, at),
      refused_file(f), -1)
GUARD(int, ftruncate64, (int f, off64_t size), (f, size), refused_file(f), -1)
GUARD(int, rename, (const char *from, const char *to), (from, to), refused(to), -1)
GUARD(int, unlink, (const char *p), (p), refused(p), -1)
GUARD(int, mkdir, (const char *p, mode_t m), (p, m), access(p, F_OK) && refused(p), -1)
GUARD(FILE *, fopen, (const char *p, const char *m), (p, m), strpbrk(m, "wa+") && refused(p), NULL)
GUARD(FILE *, fopen64, (const char *p, const char *m), (p, m), strpbrk(m, "wa+") && refused(p), NULL)

#define GUARD_OPEN(name) \
    int name(const char *path, int flags, ...) { \
        va_list rest; \
        va_start(rest, flags); \
        mode_t mode = va_arg(rest, mode_t); \
        va_end(rest); \
        if (flags & (O_WRONLY | O_RDWR | O_CREAT) && refused(path)) return -1; \
        return ((int (*)(const char *, int, ...))dlsym(RTLD_NEXT, #name))(path, flags, mode); \
    }

GUARD_OPEN(open)
GUARD_OPEN(open64)
