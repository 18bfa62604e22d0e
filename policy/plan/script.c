#include "policy/plan/script.h"

#include "policy/base/path.h"
#include "policy/language/words.h"

static const char *find_env_command(struct arena *arena, const char *argument)
{
    struct words words;
    if (!words_split(arena, argument + (text_starts(argument, "-S") ? 2 : 0), &words))
        return NULL;
    for (size_t i = 0; i < words.count; i++) {
        if (text_equal(words.items[i], "-u"))
            i++;
        else if (*words.items[i] != '-' && !strchr(words.items[i], '='))
            return words.items[i];
    }
    return NULL;
}

bool script_parse(struct arena *arena, struct bytes head, struct script *script)
{
    *script = (struct script){0};
    const char *end = memchr(head.data, '\n', head.length);
    size_t length = end ? (size_t)(end - head.data) : head.length;
    if (length < 2 || memcmp(head.data, "#!", 2) != 0) {
        if (!memchr(head.data, '\0', length) && (length < 4 || memcmp(head.data, "\177ELF", 4) != 0))
            *script = (struct script){.interpreter = "/bin/sh", .shell = true};
        return true;
    }
    if (!end && head.length >= SCRIPT_HEAD_SIZE)
        return false;
    char *line = arena_copy(arena, head.data + 2, length - 2);
    for (length = strlen(line); length && text_is_blank(line[length - 1]);)
        line[--length] = '\0';
    line += strspn(line, " \t");
    char *rest = line + strcspn(line, " \t");
    script->interpreter = line;
    script->argument = *rest ? rest + strspn(rest, " \t") : NULL;
    *rest = '\0';
    if (script->argument && text_equal(path_name(line), "env"))
        script->command = find_env_command(arena, script->argument);
    script->shell = glob_list_match("sh bash dash ash", path_name(script->command ? script->command : line));
    return *line != '\0';
}

bool script_is_interpreter(const char *name)
{
    return glob_list_match(
        "sh bash dash ash zsh ksh ksh93 mksh csh tcsh fish pwsh busybox toybox env xargs python "
        "python[0-9]* pypy* perl perl[0-9]* ruby ruby[0-9]* node nodejs deno bun php php[0-9]* lua "
        "lua[0-9]* luajit tclsh* awk gawk mawk java Rscript timeout nice nohup setsid flock stdbuf sudo doas",
        name);
}
