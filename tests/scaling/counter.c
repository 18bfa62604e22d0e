/* The counts go straight to a shared mapping, because stile ends in exec, behind a fence. */
#include "counter.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void __sanitizer_cov_trace_pc(void);
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);

static struct cost before_main;
static struct cost *cost = &before_main;

__attribute__((constructor)) static void share_cost(void)
{
    const char *path = getenv("STILE_COST_FILE");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *shared = mmap(NULL, sizeof *cost, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED || close(file) != 0)
        abort();
    cost = shared;
}

void __sanitizer_cov_trace_pc(void)
{
    cost->blocks++;
}

void *__wrap_malloc(size_t size)
{
    cost->bytes += size;
    return __real_malloc(size);
}
