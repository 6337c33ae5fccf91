/* An MPI program that knows nothing of croft. It adds up the squares of 1 to 1000 among its ranks.
 * Given a directory, each rank then writes its pid there and waits to be killed. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank = 0, size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long own = 0, sum = 0;
    for (long n = 1 + rank; n <= 1000; n += size)
        own += n * n;
    MPI_Allreduce(&own, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    char here[4096];
    printf("rank %d of %d has %ld with %s threads in %s, as %s from %s\n", rank, size, sum,
           getenv("OMP_NUM_THREADS"), getenv("_CONDOR_SCRATCH_DIR"), argv[0],
           getcwd(here, sizeof here));
    fflush(stdout);
    if (argc > 1) {
        char path[4096];
        snprintf(path, sizeof path, "%s/rank%d.pid", argv[1], rank);
        FILE *file = fopen(path, "w");
        fprintf(file, "%d\n", getpid());
        fclose(file);
        pause();
    }
    return MPI_Finalize();
}
