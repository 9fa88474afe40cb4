/* A resolver for LD_PRELOAD. A name that ends in ".test" is the name of a file in $FAULTY_NAMES,
 * which holds its address, or "hang"; with no file, the lookup fails. No query leaves the process.
 */
#include <dlfcn.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int resolver(const char *, const char *, const struct addrinfo *, struct addrinfo **);

static void read_record(const char *name, char text[NI_MAXHOST])
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", getenv("FAULTY_NAMES"), name);
    FILE *file = fopen(path, "re");
    if (file == NULL || fgets(text, NI_MAXHOST, file) == NULL)
        text[0] = '\0';
    if (file != NULL)
        fclose(file);
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    char text[NI_MAXHOST];
    const char *suffix = strrchr(name, '.');
    if (suffix != NULL && strcmp(suffix, ".test") == 0) {
        for (read_record(name, text); strcmp(text, "hang") == 0; read_record(name, text))
            usleep(20000);
        name = text;
    }
    struct addrinfo numeric = *req;
    numeric.ai_flags |= AI_NUMERICHOST;
    resolver *real;
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    return real(name, service, &numeric, pai);
}
