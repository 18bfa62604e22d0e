#include "launcher/system/message.h"

#include "launcher/system/file.h"

#include <stdio.h>
#include <unistd.h>

void message_say(struct arena *arena, const char *text)
{
    const char *line = arena_format(arena, "stile: %s\n", text_visible(arena, text));
    (void)fflush(stdout);
    (void)!file_write(STDERR_FILENO, bytes_of(line));
}

void message_print(struct arena *arena, const char *line)
{
    (void)puts(text_visible(arena, line));
}
