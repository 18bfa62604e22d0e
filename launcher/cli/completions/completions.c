/*
 * Writes the completion scripts for bash, zsh and fish from the tables of keys and options.
 *
 * Each script walks the typed words through states named for the words that lead there: "stile", "stile fs",
 * "stile fs ls". A state, like an option, has an offer: fixed words, and one kind of thing that the shell can list.
 */
#include "launcher/cli/options.h"
#include "policy/language/profile.h"
#include "policy/language/words.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

struct offer {
    const char *kind;  /* file, directory, variable, user, profile, command or nothing */
    const char *words; /* Separated by blanks. */
};

struct flag {
    const char *name; /* With its dashes. */
    const char *help;
    unsigned subcommands;
    struct offer value; /* No kind for a flag that takes no value. */
};

struct state {
    const char *name;
    struct offer operand;
    const char *flags; /* Separated by blanks, with `--` among them where a command may follow. */
};

struct grammar {
    struct arena *arena;
    struct flag *flags;
    struct state *states;
    size_t flag_count, state_count;
};

static const char *blank_separated(struct arena *arena, const char *list)
{
    struct text words = {.arena = arena};
    for (; *list; list++)
        if (*list != ',')
            text_add_bytes(&words, *list == '|' ? " " : list, 1);
    return words.data;
}

/* What a word of the usage text stands for. */
static const char *kind_of(const char *placeholder)
{
    return strstr(placeholder, "DIR")                                ? "directory"
           : glob_list_match("*FILE* *PATH* *PROGRAM*", placeholder) ? "file"
           : text_equal(placeholder, "STRING")                       ? "command"
                                                                     : "nothing";
}

static struct offer offer_for_key(struct arena *arena, enum key key)
{
    const struct key_row *row = key_row(key);
    switch (row->kind) {
    case VALUE_SWITCH:
        return (struct offer){NULL, ""};
    case VALUE_CHOICE:
        return (struct offer){"nothing", blank_separated(arena, row->value)};
    case VALUE_NAME:
        return (struct offer){"profile", blank_separated(arena, profile_names(arena))};
    case VALUE_VARIABLE:
        return (struct offer){"variable", ""};
    case VALUE_USER:
        return (struct offer){"user", ""};
    default:
        return (struct offer){kind_of(row->value), key == KEY_SOCKET ? "any" : key == KEY_AUDIT ? "stderr no" : ""};
    }
}

/* The parser itself says which subcommands take the keys of the policy as options. */
static unsigned subcommands_with_keys(struct arena *arena)
{
    unsigned subcommands = 1U << SUBCOMMAND_LAUNCH;
    for (enum subcommand subcommand = SUBCOMMAND_INIT; subcommand < SUBCOMMAND_COUNT; subcommand++) {
        char *words[] = {arena_format(arena, "%s", subcommand_rows[subcommand].name), "--root=.", NULL};
        struct options options;
        struct error ignored;
        subcommands |= (unsigned)options_parse(arena, words, &options, &ignored) << subcommand;
    }
    return subcommands;
}

static void add_flag(struct grammar *grammar, struct flag flag)
{
    *PUSH(grammar->arena, grammar->flags, grammar->flag_count) = flag;
}

static void add_flags(struct grammar *grammar)
{
    struct arena *arena = grammar->arena;
    for (const struct option_row *row = option_rows; row < option_rows + OPTION_COUNT; row++) {
        struct offer value = {row->value ? kind_of(row->value) : NULL, ""};
        if (row->name)
            add_flag(grammar,
                     (struct flag){arena_format(arena, "--%s", row->name), row->help, row->subcommands, value});
        if (row->letter)
            add_flag(grammar,
                     (struct flag){arena_format(arena, "-%c", row->letter), row->help, row->subcommands, value});
    }
    unsigned subcommands = subcommands_with_keys(arena);
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (key_row(key)->flags & IN_TOP)
            add_flag(grammar, (struct flag){arena_format(arena, "--%s", key_row(key)->name), key_row(key)->help,
                                            subcommands, offer_for_key(arena, key)});
    add_flag(grammar, (struct flag){"--", "the command follows", option_rows[OPTION_STRING].subcommands, {NULL, ""}});
    add_flag(grammar, (struct flag){"--new", "never overwrite", 0, {NULL, ""}});
    add_flag(grammar, (struct flag){"--private", "for the owner alone", 0, {NULL, ""}});
}

static void add_state(struct grammar *grammar, const char *name, struct offer operand, const char *flags)
{
    *PUSH(grammar->arena, grammar->states, grammar->state_count) = (struct state){name, operand, flags};
}

static void add_verbs(struct grammar *grammar, const struct state parent, bool of_fs)
{
    struct words verbs;
    if (!words_split(grammar->arena, parent.operand.words, &verbs))
        errx(EXIT_FAILURE, "cannot split %s", parent.operand.words);
    for (char **verb = verbs.items; *verb; verb++) {
        const char *fs_flags = text_equal(*verb, "ls") ? "--json" : text_equal(*verb, "write") ? "--new --private" : "";
        add_state(grammar, arena_format(grammar->arena, "%s %s", parent.name, *verb),
                  (struct offer){glob_list_match("connect listen", *verb) ? "nothing" : "file", ""},
                  of_fs ? fs_flags : parent.flags);
    }
}

static const char *flags_of(const struct grammar *grammar, enum subcommand subcommand)
{
    const char *names = "";
    for (const struct flag *flag = grammar->flags; flag->name; flag++)
        if (flag->subcommands & 1U << subcommand)
            names = arena_format(grammar->arena, "%s %s", names, flag->name);
    return names + 1;
}

static void add_states(struct grammar *grammar)
{
    struct arena *arena = grammar->arena;
    const char *subcommands = "--";
    for (enum subcommand subcommand = SUBCOMMAND_INIT; subcommand < SUBCOMMAND_COUNT; subcommand++) {
        const struct subcommand_row *row = &subcommand_rows[subcommand];
        const char *verbs = subcommand == SUBCOMMAND_WHY ? WHY_VERBS : subcommand == SUBCOMMAND_FS ? FS_VERBS : NULL;
        add_state(grammar, arena_format(arena, "stile %s", row->name),
                  verbs ? (struct offer){"nothing", blank_separated(arena, verbs)}
                        : (struct offer){kind_of(row->operands), ""},
                  flags_of(grammar, subcommand));
        if (verbs)
            add_verbs(grammar, grammar->states[grammar->state_count - 1], subcommand == SUBCOMMAND_FS);
        subcommands = arena_format(arena, "%s %s", subcommands, row->name);
    }
    add_state(grammar, "stile", (struct offer){"nothing", subcommands}, flags_of(grammar, SUBCOMMAND_LAUNCH));
}

/* bash and zsh share the tables and the walk. */
static void print_walk(const struct grammar *grammar)
{
    puts("# Sets the offer of an option that takes a value.\n_stile_value() {\n    case $1 in");
    for (const struct flag *flag = grammar->flags; flag->name; flag++)
        if (flag->value.kind)
            printf("    %s) kind='%s' fixed='%s' ;;\n", flag->name, flag->value.kind, flag->value.words);
    puts("    *) return 1 ;;\n    esac\n}\n\n# Enters a state, if there is one of that name.\n"
         "_stile_enter() {\n    case $1 in");
    for (const struct state *state = grammar->states; state->name; state++)
        printf("    '%s') kind='%s' fixed='%s' flags='%s' ;;\n", state->name, state->operand.kind, state->operand.words,
               state->flags);
    puts("    *) return 1 ;;\n"
         "    esac\n"
         "    at=$1\n"
         "}\n\n"
         "# _stile_walk CURRENT [EARLIER]...: sets kind and fixed, and prefix if CURRENT is --option=value.\n"
         "_stile_walk() {\n"
         "    local current=$1 at flags ended=\n"
         "    shift\n"
         "    _stile_enter stile\n"
         "    while (($#)); do\n"
         "        if [[ $1 == -- ]]; then\n"
         "            [[ \" $flags \" == *' -- '* ]] && kind=line fixed='' && return\n"
         "            ended=yes\n"
         "        elif [[ -z $ended ]] && _stile_value \"$1\"; then\n"
         "            (($# == 1)) && return\n"
         "            [[ $1 == -c ]] && kind=nothing fixed='' && return\n"
         "            _stile_enter \"$at\"\n"
         "            shift\n"
         "        else\n"
         "            _stile_enter \"$at $1\"\n"
         "        fi\n"
         "        shift\n"
         "    done\n"
         "    if [[ -z $ended && $current == --*=* ]] && _stile_value \"${current%%=*}\"; then\n"
         "        prefix=${current%%=*}=\n"
         "    elif [[ -z $ended && $current == -* ]]; then\n"
         "        kind=nothing fixed=$flags\n"
         "    fi\n"
         "}\n");
}

static void print_bash(const struct grammar *grammar)
{
    puts("# shellcheck shell=bash\n# Completion for stile, generated from its tables of options.\n");
    print_walk(grammar);
    puts("_stile() {\n"
         "    local kind fixed prefix='' word rest=$COMP_LINE typed=() i start=0 listing=()\n"
         "    # bash breaks words at = and :, and stile does not.\n"
         "    for ((i = 0; i <= COMP_CWORD; i++)); do\n"
         "        word=${COMP_WORDS[i]}\n"
         "        if ((i == 0)) || [[ $rest == [[:space:]]* ]]; then typed+=(''); fi\n"
         "        typed[-1]+=$word rest=${rest#*\"$word\"}\n"
         "        if ((start == 0)) && [[ $word == -- ]]; then start=$((i + 1)); fi\n"
         "    done\n"
         "    _stile_walk \"${typed[-1]}\" \"${typed[@]:1:${#typed[@]}-2}\"\n"
         "    if [[ $kind == line ]]; then\n"
         "        if declare -F _command_offset >/dev/null; then\n"
         "            _command_offset \"$start\"\n"
         "            return\n"
         "        fi\n"
         "        if ((start == COMP_CWORD)); then kind='command'; else kind='file'; fi\n"
         "    fi\n"
         "    case $kind in\n"
         "    file) listing=(-f) ;;\n"
         "    directory) listing=(-d) ;;\n"
         "    variable) listing=(-e) ;;\n"
         "    user) listing=(-u) ;;\n"
         "    command) listing=(-c) ;;\n"
         "    esac\n"
         "    word=${2#\"$prefix\"}\n"
         "    COMPREPLY=()\n"
         "    # Readline lists files itself when nothing else is offered, and knows best how to quote them.\n"
         "    if [[ $kind == file && -z $(compgen -W \"$fixed\" -- \"$word\") ]]; then\n"
         "        compopt -o default\n"
         "        return\n"
         "    fi\n"
         "    if [[ $kind == file || $kind == directory || $kind == command ]]; then compopt -o filenames; fi\n"
         "    mapfile -t COMPREPLY < <(compgen \"${listing[@]}\" -W \"$fixed\" -- \"$word\")\n"
         "    if [[ $kind == profile ]]; then\n"
         "        for word in \"${XDG_CONFIG_HOME:-$HOME/.config}/stile/profiles/$word\"*.policy; do\n"
         "            if [[ -f $word ]]; then word=${word##*/} && COMPREPLY+=(\"${word%.policy}\"); fi\n"
         "        done\n"
         "    fi\n"
         "}\n\n"
         "complete -F _stile stile");
}

static void print_zsh(const struct grammar *grammar)
{
    puts("#compdef stile\n# Completion for stile, generated from its tables of options.\n");
    print_walk(grammar);
    puts("local -A help=(");
    for (const struct flag *flag = grammar->flags; flag->name; flag++)
        printf("    %s \"%s\"\n", flag->name, flag->help);
    for (enum subcommand subcommand = SUBCOMMAND_INIT; subcommand < SUBCOMMAND_COUNT; subcommand++)
        printf("    %s \"%s\"\n", subcommand_rows[subcommand].name, subcommand_rows[subcommand].help);
    puts(")\n"
         "local kind fixed prefix word expl described=() before=$compstate[nmatches]\n"
         "_stile_walk \"$PREFIX\" \"${(@)words[2,CURRENT-1]}\"\n"
         "[[ -n $prefix ]] && compset -P 1 '*='\n"
         "for word in ${=fixed}; do described+=(\"$word${help[$word]:+:$help[$word]}\"); done\n"
         "(($#described)) && _describe word described\n"
         "case $kind in\n"
         "file) _files ;;\n"
         "directory) _files -/ ;;\n"
         "variable) _parameters -g '*export*' ;;\n"
         "user) _users ;;\n"
         "command) _cmdstring ;;\n"
         "profile) _wanted profiles expl profile compadd -- "
         "${XDG_CONFIG_HOME:-$HOME/.config}/stile/profiles/*.policy(N:t:r) ;;\n"
         "line) compset -n $((${words[(i)--]} + 1)) && _normal ;;\n"
         "esac\n"
         "((compstate[nmatches] > before))");
}

static void print_fish_offer(struct offer offer)
{
    static const char *const listings[][2] = {
        {"directory", "(__fish_complete_directories (commandline -ct | string replace -r -- '^--[^=]*=' '') '')"},
        {"variable", "(set --names --export)"},
        {"user", "(__fish_complete_users)"},
        {"command", "(__fish_complete_command)"},
        {"profile", "(__stile_profiles)"},
    };
    const char *listing = "";
    for (size_t i = 0; i < COUNT(listings); i++)
        if (text_equal(offer.kind, listings[i][0]))
            listing = listings[i][1];
    printf(" %s -a \"%s %s\"\n", text_equal(offer.kind, "file") ? "-F" : "-f", offer.words, listing);
}

/* Prints the names of the states that take this flag. */
static void print_fish_states(const struct grammar *grammar, const char *flag)
{
    for (const struct state *state = grammar->states; state->name; state++)
        if (!flag || glob_list_match(state->flags, flag))
            printf(" \"%s\"", state->name);
}

static void print_fish_functions(const struct grammar *grammar)
{
    printf("function __stile_state\n    set -l states");
    print_fish_states(grammar, NULL);
    printf("\n    set -l launchers");
    print_fish_states(grammar, "--");
    printf("\n    set -l valued");
    for (const struct flag *flag = grammar->flags; flag->name; flag++)
        if (flag->value.kind)
            printf(" %s", flag->name);
    puts("\n    set -l at stile\n"
         "    set -l option\n"
         "    for word in (commandline -opc)[2..-1]\n"
         "        if set -q option[1]\n"
         "            test $option = -c; and echo done; and return\n"
         "            set option\n"
         "        else if test \"$word\" = --; and contains -- $at $launchers\n"
         "            echo line; and return\n"
         "        else if contains -- $word $valued\n"
         "            set option $word\n"
         "        else if contains -- \"$at $word\" $states\n"
         "            set at \"$at $word\"\n"
         "        end\n"
         "    end\n"
         "    echo $at\n"
         "end\n\n"
         "function __stile_in\n"
         "    contains -- (__stile_state) $argv\n"
         "end\n\n"
         "function __stile_profiles\n"
         "    set -l config $XDG_CONFIG_HOME\n"
         "    test -n \"$config\"; or set config ~/.config\n"
         "    for file in $config/stile/profiles/*.policy\n"
         "        basename -- $file .policy\n"
         "    end\n"
         "end\n\n"
         "function __stile_line\n"
         "    set -l words (commandline -opc)\n"
         "    set -e words[1..(contains -i -- -- $words)]\n"
         "    set words (string escape -- $words) (commandline -ct)\n"
         "    complete --do-complete=\"$words\"\n"
         "end\n");
}

static void print_fish(const struct grammar *grammar)
{
    puts("# Completion for stile, generated from its tables of options.\n");
    print_fish_functions(grammar);
    puts("complete -c stile -f\ncomplete -c stile -n '__stile_in line' -a '(__stile_line)'");
    for (const struct state *state = grammar->states; state->name; state++) {
        printf("complete -c stile -n '__stile_in \"%s\"'", state->name);
        print_fish_offer(state->operand);
    }
    for (enum subcommand subcommand = SUBCOMMAND_INIT; subcommand < SUBCOMMAND_COUNT; subcommand++)
        printf("complete -c stile -n '__stile_in stile' -a %s -d \"%s\"\n", subcommand_rows[subcommand].name,
               subcommand_rows[subcommand].help);
    for (const struct flag *flag = grammar->flags; flag->name; flag++) {
        bool is_long = flag->name[1] == '-';
        if (text_equal(flag->name, "--"))
            continue;
        printf("complete -c stile -n '__stile_in");
        print_fish_states(grammar, flag->name);
        printf("' -%c %s -d \"%s\"%s", is_long ? 'l' : 's', flag->name + 1 + is_long, flag->help,
               flag->value.kind ? " -r" : "\n");
        if (flag->value.kind)
            print_fish_offer(flag->value);
    }
}

int main(int argc, char **argv)
{
    static void (*const printers[])(const struct grammar *) = {print_bash, print_zsh, print_fish};
    static struct arena arena = {.exhausted = abort};
    struct grammar grammar = {.arena = &arena};
    if (argc != 1 + (int)COUNT(printers))
        errx(EXIT_FAILURE, "usage: completions BASH_OUTPUT ZSH_OUTPUT FISH_OUTPUT");
    add_flags(&grammar);
    add_states(&grammar);
    for (const struct flag *flag = grammar.flags; flag->name; flag++)
        if (strpbrk(flag->help, "\"$`\\"))
            errx(EXIT_FAILURE, "the help of %s would need quoting", flag->name);
    for (size_t i = 0; i < COUNT(printers); i++) {
        if (!freopen(argv[i + 1], "w", stdout))
            err(EXIT_FAILURE, "%s", argv[i + 1]);
        printers[i](&grammar);
        if (fflush(stdout) != 0 || ferror(stdout))
            err(EXIT_FAILURE, "%s", argv[i + 1]);
    }
    arena_release(&arena);
    return EXIT_SUCCESS;
}
