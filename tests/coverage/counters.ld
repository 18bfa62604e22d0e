/* Gathers gcov's counters on pages of their own, for counters.c. It relies on -fdata-sections. */
SECTIONS
{
    .counters (NOLOAD) : ALIGN(CONSTANT(MAXPAGESIZE))
    {
        counters_begin = .;
        *(.bss.__gcov0.*)
        . = ALIGN(CONSTANT(MAXPAGESIZE));
        counters_end = .;
    }
}
INSERT BEFORE .bss;
