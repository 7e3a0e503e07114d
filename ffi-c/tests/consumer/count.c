// `count FOLDER` increments FOLDER/count 100 times under the lock "counter" at DLOCK_URL, and adds
// each token to FOLDER/tokens.

#include <dlock.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void must(dlock_status status) {
    if (status == DLOCK_OK) return;
    (void)fprintf(stderr, "count: %s\n", dlock_last_error());
    exit(1);
}

static void require(bool condition, const char *path) {
    if (condition) return;
    perror(path);
    exit(1);
}

static uint64_t read_number(const char *path) {
    char text[32];
    FILE *file = fopen(path, "r");
    require(file && fgets(text, sizeof text, file) && fclose(file) == 0, path);
    return strtoull(text, NULL, 10);
}

static void write_number(const char *path, const char *mode, uint64_t number) {
    FILE *file = fopen(path, mode);
    require(file && fprintf(file, "%" PRIu64 "\n", number) > 0 && fclose(file) == 0, path);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        (void)fputs("usage: count FOLDER\n", stderr);
        return 2;
    }
    require(chdir(argv[1]) == 0, argv[1]);
    dlock_client *client;
    must(dlock_connect(NULL, NULL, &client));
    for (int turn = 0; turn < 100; turn++) {
        dlock_lease *lease;
        must(dlock_acquire(client, "counter", NULL, &lease));
        write_number("count", "w", read_number("count") + 1);
        write_number("tokens", "a", dlock_lease_token(lease));
        must(dlock_release(lease));
        dlock_lease_free(lease);
    }
    dlock_client_free(client);
    return 0;
}
