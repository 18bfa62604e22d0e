/*
 * What must be so at a given Landlock ABI, whether the kernel really has it or stile is only told so. `stile` is the
 * shell words that start the launcher.
 */
#ifndef TESTS_KERNELS_TRUTH_H
#define TESTS_KERNELS_TRUTH_H

/* `stile check` claims exactly the promises that the probe cannot break, and they are the ones that this ABI owes. */
void assert_check_tells_the_truth(const char *stile, int abi);

/* Each line that needs a newer ABI is enforced, or else is exit 125 with a nearest line that works. */
void assert_lines_are_enforced_or_refused(const char *stile, int abi);

/* The words that start a stile which is told that the kernel has this ABI. */
const char *stile_at(int abi);

#endif
