// The C worker for `make bench`: `bench URL SECONDS CALLERS` prints cycles per second.

#include <dlock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void must(dlock_status status) {
    if (status == DLOCK_OK) return;
    (void)fprintf(stderr, "%s\n", dlock_last_error());
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double rate(const dlock_client *client, double seconds) {
    double start = now();
    long cycles = 0;
    for (; now() - start < seconds; cycles++) {
        dlock_lease *lease;
        must(dlock_acquire(client, "bench:0", NULL, &lease));
        must(dlock_release(lease));
        dlock_lease_free(lease);
    }
    return (double)cycles / (now() - start);
}

int main(int argc, char **argv) {
    double seconds = argc == 4 ? strtod(argv[2], NULL) : 0;
    if (!(seconds > 0) || strcmp(argv[3], "1") != 0) {
        (void)fputs("usage: bench URL SECONDS 1\n", stderr);
        return 2;
    }
    dlock_client *client;
    must(dlock_connect(argv[1], NULL, &client));
    rate(client, seconds / 10); // to warm up
    printf("{\"rate\": %f}\n", rate(client, seconds));
    dlock_client_free(client);
    return 0;
}
