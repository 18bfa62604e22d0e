#include "policy/language/keys.h"

#include "policy/base/text.h"

#include <strings.h>

enum { GRANT = IN_TOP | IN_PROGRAM | IN_PROFILE | REPEATS, HOLE = IN_TOP | IN_PROFILE | REPEATS | MAY_BE_ABSENT };

static const struct key_row rows[KEY_COUNT] = {
    [KEY_FORMAT] = {"format", IN_TOP | IN_PROFILE, VALUE_NUMBER, "N", "the policy format's version"},
    [KEY_ROOT] = {"root", IN_TOP, VALUE_PATH, "DIR", "the tree to read, write and execute"},
    [KEY_READONLY] = {"readonly", IN_TOP, VALUE_SWITCH, "", "the root cannot be written"},
    [KEY_READ] = {"read", GRANT | MAY_BE_ABSENT, VALUE_PATH, "PATH", "also read this file or tree"},
    [KEY_EXEC] = {"exec", GRANT | MAY_BE_ABSENT, VALUE_PATH, "PATH", "also read and execute it"},
    [KEY_WRITE] = {"write", GRANT | MAY_BE_ABSENT, VALUE_PATH, "PATH", "also read, execute and write it"},
    [KEY_PROTECT] = {"protect", HOLE, VALUE_PATH, "PATH", "read-only, although inside a grant"},
    [KEY_HIDE] = {"hide", HOLE, VALUE_PATH, "PATH", "unreadable, although inside a grant"},
    [KEY_BLANK] = {"blank", HOLE, VALUE_PATH, "PATH", "reads as empty, although inside a grant"},
    [KEY_UNPROTECT] = {"unprotect", HOLE, VALUE_PATH, "DIR", "writable, although in a protected directory"},
    [KEY_ISOLATE] = {"isolate", IN_TOP, VALUE_SWITCH, "", "a private home and /tmp at their usual paths"},
    [KEY_NETWORK] = {"network", GRANT & ~REPEATS, VALUE_CHOICE, "off|own|local|on",
                     "none, own servers, a private loopback, or all"},
    [KEY_CONNECT] = {"connect", GRANT, VALUE_HOST, "HOST[:PORT]", "reach this host; a port alone opens every host"},
    [KEY_LISTEN] = {"listen", GRANT, VALUE_PORT, "PORT", "listen on this TCP port"},
    [KEY_SOCKET] = {"socket", GRANT | MAY_BE_ABSENT, VALUE_PATH, "PATH", "reach this UNIX socket, or any"},
    [KEY_ENV] = {"env", GRANT | IN_SECRET, VALUE_VARIABLE, "NAME", "pass this variable, or a glob of them"},
    [KEY_SET] = {"set", GRANT, VALUE_ASSIGNMENT, "NAME=VALUE", "set a variable"},
    [KEY_ENV_FILE] = {"env-file", IN_TOP | REPEATS | MAY_BE_ABSENT, VALUE_PATH, "FILE",
                      "set every variable of a dotenv file"},
    [KEY_USE] = {"use", GRANT, VALUE_NAME, "PROFILE", "add a profile's grants"},
    [KEY_HOME] = {"home", IN_TOP, VALUE_CHOICE, "private|real", "which HOME and TMPDIR to name"},
    [KEY_UNLISTED] = {"unlisted", IN_TOP, VALUE_CHOICE, "run|refuse", "commands that no [program] lists"},
    [KEY_FD] = {"fd", IN_TOP | REPEATS, VALUE_NUMBER, "N", "keep this descriptor open"},
    [KEY_USER] = {"user", IN_TOP, VALUE_USER, "USER[:GROUP]", "who to become when started as root"},
    [KEY_TIMEOUT] = {"timeout", IN_TOP | IN_PROGRAM, VALUE_DURATION, "TIME", "end everything after 90, 30s, 10m or 2h"},
    [KEY_LIMIT] = {"limit", IN_TOP | IN_PROGRAM | REPEATS, VALUE_LIMIT, "'NAME N'",
                   "a resource limit, as in nofile 1024"},
    [KEY_AUDIT] = {"audit", IN_TOP, VALUE_PATH, "FILE", "the audit log: a file, stderr or no"},
    [KEY_REQUIRE] = {"require", IN_TOP | REPEATS, VALUE_CHOICE, "files|network|sockets|processes|signals|metadata",
                     "a promise that must hold"},
    [KEY_BROKER] = {"broker", IN_TOP | IN_PROFILE, VALUE_SWITCH, "", "commands inside can ask for listed programs"},
    [KEY_PATH] = {"path", IN_PROGRAM, VALUE_PATH, NULL, NULL},
    [KEY_TIER] = {"tier", IN_PROGRAM, VALUE_CHOICE, "low|high", NULL},
    [KEY_SHA256] = {"sha256", IN_PROGRAM, VALUE_DIGEST, NULL, NULL},
    [KEY_WITH] = {"with", IN_PROGRAM | REPEATS, VALUE_PATH, NULL, NULL},
    [KEY_ARGS] = {"args", IN_PROGRAM | REPEATS, VALUE_WORDS, NULL, NULL},
    [KEY_SECRET] = {"secret", IN_PROGRAM | REPEATS, VALUE_NAME, NULL, NULL},
    [KEY_CONFIRM] = {"confirm", IN_PROGRAM, VALUE_SWITCH, NULL, NULL},
    [KEY_MASK] = {"mask", IN_PROGRAM, VALUE_SWITCH, NULL, NULL},
    [KEY_CHDIR] = {"chdir", IN_PROGRAM, VALUE_PATH, NULL, NULL},
    [KEY_WORKDIR] = {"workdir", IN_PROGRAM, VALUE_CHOICE, "real|copy", NULL},
    [KEY_DATA] = {"data", IN_PROGRAM | REPEATS | MAY_BE_ABSENT, VALUE_PATH, NULL, NULL},
    [KEY_FILE] = {"file", IN_SECRET | REPEATS | MAY_BE_ABSENT, VALUE_PATH, NULL, NULL},
    [KEY_DOTENV] = {"dotenv", IN_SECRET | REPEATS | MAY_BE_ABSENT, VALUE_PATH, NULL, NULL},
    [KEY_COMMAND] = {"command", IN_SECRET | REPEATS, VALUE_WORDS, NULL, NULL},
    [KEY_AS] = {"as", IN_SECRET, VALUE_VARIABLE, NULL, NULL},
    [KEY_DELIVER] = {"deliver", IN_SECRET, VALUE_CHOICE, "env|file", NULL},
    [KEY_FIELD] = {"field", IN_SECRET | REPEATS, VALUE_NAME, NULL, NULL},
    [KEY_CHOWN] = {"chown", IN_TOP | REPEATS, VALUE_PATH, "DIR", "first give this tree to the --user"},
    [KEY_IPC] = {"ipc", IN_TOP | IN_PROGRAM, VALUE_CHOICE, "private|shared", "shared allows System V IPC"},
};

const struct key_row *key_row(enum key key)
{
    return &rows[key];
}

enum key key_find(const char *name)
{
    enum key key = 0;
    while (key < KEY_COUNT && strcasecmp(rows[key].name, name) != 0)
        key++;
    return key;
}

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

int word_distance(const char *typed, const char *known)
{
    enum { LONGEST = 24 };
    size_t rows_used = strlen(typed);
    size_t columns = strlen(known);
    unsigned cost[LONGEST + 1][LONGEST + 1];
    if (rows_used > LONGEST || columns > LONGEST)
        return -1;
    for (unsigned i = 0; i <= rows_used; i++) {
        for (unsigned j = 0; j <= columns; j++) {
            cost[i][j] = i + j;
            if (i && j)
                cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                                   cost[i - 1][j - 1] + (strncasecmp(typed + i - 1, known + j - 1, 1) != 0));
            if (i > 1 && j > 1 && typed[i - 1] == known[j - 2] && typed[i - 2] == known[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    unsigned distance = cost[rows_used][columns];
    bool abbreviated = least((unsigned)rows_used, (unsigned)columns) >= 3
                       && strncasecmp(typed, known, least((unsigned)rows_used, (unsigned)columns)) == 0;
    if (abbreviated && rows_used < columns)
        return 0;
    return distance <= (columns > 4 ? 2U : 1U) || abbreviated ? (int)distance : -1;
}

const char *key_guess(const char *name, unsigned flags)
{
    const char *guess = NULL;
    int best = 0;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        int distance = rows[key].flags & flags ? word_distance(name, rows[key].name) : -1;
        if (distance >= 0 && (!guess || distance < best)) {
            guess = rows[key].name;
            best = distance;
        }
    }
    return guess;
}

int choice_find(const char *choices, const char *word)
{
    for (int index = 0; *choices; index++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(word) && strncasecmp(choices, word, length) == 0)
            return index;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

const char *choice_name(struct arena *arena, const char *choices, unsigned index)
{
    for (; index; index--)
        choices += strcspn(choices, "|") + 1;
    return arena_copy(arena, choices, strcspn(choices, "|"));
}
