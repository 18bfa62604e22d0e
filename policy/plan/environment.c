/* The part of a plan that decides the variables. The environment starts empty, and a later step overrides an earlier.
 */
#include "policy/plan/plan.h"

static const char terminal_and_locale[] = "TERM COLORTERM NO_COLOR LANG LC_* TZ";
static const char identity[] = "PATH USER LOGNAME";
static const char proxies[] = "http_proxy https_proxy ftp_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY FTP_PROXY "
                              "ALL_PROXY NO_PROXY";
static const char certificates[] = "SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS "
                                   "GIT_SSL_CAINFO PIP_CERT AWS_CA_BUNDLE NIX_SSL_CERT_FILE CARGO_HTTP_CAINFO";
static const char code_loaders[] =
    "LD_* GCONV_PATH GLIBC_TUNABLES LOCPATH NLSPATH BASH_ENV BASH_FUNC_* BASHOPTS SHELLOPTS ENV PS4 IFS CDPATH "
    "PROMPT_COMMAND ZDOTDIR NODE_OPTIONS NODE_PATH PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONINSPECT "
    "PYTHONBREAKPOINT PYTHONWARNINGS PYTHONPYCACHEPREFIX PERL5LIB PERL5OPT PERL5DB PERLLIB RUBYLIB RUBYOPT GEM_PATH "
    "GEM_HOME LUA_INIT* LUA_PATH* LUA_CPATH* PHPRC PHP_INI_SCAN_DIR TCLLIBPATH CLASSPATH JAVA_TOOL_OPTIONS "
    "JDK_JAVA_OPTIONS _JAVA_OPTIONS DOTNET_STARTUP_HOOKS OPENSSL_CONF OPENSSL_ENGINES OPENSSL_MODULES GIT_EXEC_PATH "
    "GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_EXTERNAL_DIFF GIT_CONFIG* SSH_ASKPASS";

bool environment_loads_code(const char *name)
{
    return glob_list_match(code_loaders, name);
}

const char *environment_get(char *const *environment, const char *name, size_t length)
{
    for (; *environment; environment++)
        if (**environment == *name && strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

const char *environment_expand(struct arena *arena, const char *text, char *const *environment)
{
    struct text expanded = {.arena = arena};
    for (const char *open = NULL; (open = strstr(text, "${"));) {
        size_t length = text_name_length(open + 2);
        const char *value = environment_get(environment, open + 2, length);
        if (!value || *value != '/' || open[2 + length] != '}')
            return NULL;
        text_add_bytes(&expanded, text, (size_t)(open - text));
        text_add(&expanded, value);
        text = open + length + 3;
    }
    if (!expanded.data)
        return text;
    text_add(&expanded, text);
    return expanded.data;
}

/* The value of a `set` line, with the real home for `~/` at the start of each `:`-separated part. */
static const char *set_value(struct arena *arena, const struct resolved_policy *site, const struct entry *set)
{
    const char *start = strchr(set->text, '=') + 1;
    struct text value = {.arena = arena};
    for (const char *at = start; *at; at++) {
        if (site->home && text_starts(at, "~/") && (at == start || at[-1] == ':'))
            text_add(&value, text_equal(site->home, "/") ? "" : site->home);
        else
            text_add_bytes(&value, at, 1);
    }
    return value.data ? value.data : "";
}

const char *environment_search_path(struct arena *arena, const struct resolved_policy *site, char *const *environment)
{
    const struct entry *chosen = NULL;
    FOR_EACH (set, site->policy->top.first[KEY_SET])
        if (text_starts(set->text, "PATH=") && (!chosen || chosen->use || !set->use))
            chosen = set;
    const char *path = chosen ? set_value(arena, site, chosen) : environment_get(environment, "PATH", 4);
    return path ? path : SYSTEM_PATH;
}

void plan_set_variable(struct arena *arena, struct plan *plan, const char *name, const char *value,
                       const struct origin *origin)
{
    struct variable *variable = table_get(&plan->variables_by_name, name);
    if (!variable) {
        variable = *PUSH(arena, plan->variables, plan->variable_count) = NEW(arena, struct variable);
        table_put(arena, &plan->variables_by_name, name, variable);
    }
    *variable = (struct variable){name, value, origin};
}

const char *plan_variable(const struct plan *plan, const char *name)
{
    const struct variable *variable = table_get(&plan->variables_by_name, name);
    return variable ? variable->value : NULL;
}

char **plan_environment(struct arena *arena, const struct plan *plan)
{
    char **environment = arena_allocate(arena, (plan->variable_count + 1) * sizeof(char *));
    for (size_t i = 0; i < plan->variable_count; i++) {
        const struct variable *variable = plan->variables[i];
        environment[i] = arena_allocate(arena, strlen(variable->name) + strlen(variable->value) + 2);
        stpcpy(stpcpy(stpcpy(environment[i], variable->name), "="), variable->value);
    }
    return environment;
}

/* The `env` lines that apply to a launch. */
struct env_lines {
    struct table names;
    const struct entry **globs;
    size_t glob_count;
};

static void collect_env_lines(struct arena *arena, const struct section *section, struct env_lines *lines)
{
    FOR_EACH (env, section ? section->first[KEY_ENV] : NULL) {
        if (glob_is_literal(env->text))
            table_put(arena, &lines->names, env->text, env);
        else
            *PUSH(arena, lines->globs, lines->glob_count) = env;
    }
}

static void pass_variable(struct arena *arena, struct plan *plan, const struct env_lines *lines, const char *name,
                          const char *value)
{
    bool high = program_is_high(plan->program);
    if (table_get(&plan->site->policy->secret_variables, name) || plan_variable(plan, name))
        return;
    const struct entry *line = table_get(&lines->names, name);
    for (size_t i = 0; !line && i < lines->glob_count; i++)
        if (glob_match(lines->globs[i]->text, name) && !environment_loads_code(name))
            line = lines->globs[i];
    if (line || glob_list_match(terminal_and_locale, name) || (!high && glob_list_match(identity, name))
        || (plan_reaches_network(plan)
            && (glob_list_match(certificates, name) || (glob_list_match(proxies, name) && !strchr(value, '@')))))
        plan_set_variable(arena, plan, name, value, line ? &entry_source(line)->origin : NULL);
}

static void set_own_variables(struct arena *arena, const struct facts *facts, struct plan *plan)
{
    bool high = program_is_high(plan->program);
    bool real = !high && section_number(&plan->site->policy->top, KEY_HOME, 0) == HOME_REAL;
    const char *home = facts->home ? facts->home->path : "/nonexistent";
    const char *temporary = facts->temporary ? facts->temporary->path : NULL;
    if (real) {
        home = environment_get(facts->environment, "HOME", 4);
        temporary = environment_get(facts->environment, "TMPDIR", 6);
    }
    if (home)
        plan_set_variable(arena, plan, "HOME", home, NULL);
    if (temporary)
        plan_set_variable(arena, plan, "TMPDIR", temporary, NULL);
    plan_set_variable(arena, plan, "STILE_ROOT", plan->site->root, NULL);
    if (high)
        plan_set_variable(arena, plan, "PATH", SYSTEM_PATH, NULL);
    if (facts->user_name && !high) {
        plan_set_variable(arena, plan, "USER", facts->user_name, NULL);
        plan_set_variable(arena, plan, "LOGNAME", facts->user_name, NULL);
    }
    if (plan->looks_up_names && !(plan->socket_filter & SOCKETS_UDP))
        plan_set_variable(arena, plan, "RES_OPTIONS", "use-vc", NULL); /* DNS over TCP, as UDP is denied. */
}

static void apply_set_lines(struct arena *arena, struct plan *plan, const struct section *section, bool from_profiles)
{
    FOR_EACH (set, section->first[KEY_SET]) {
        if ((set->use != NULL) != from_profiles)
            continue;
        const char *value = set_value(arena, plan->site, set);
        if (set->built_in)
            value = environment_expand(arena, value, plan_environment(arena, plan));
        if (value)
            plan_set_variable(arena, plan, arena_copy(arena, set->text, text_name_length(set->text)), value,
                              &entry_source(set)->origin);
    }
}

void plan_decide_environment(struct arena *arena, const struct facts *facts, struct plan *plan)
{
    struct env_lines lines = {0};
    collect_env_lines(arena, program_is_high(plan->program) ? NULL : &plan->site->policy->top, &lines);
    collect_env_lines(arena, plan->program, &lines);
    set_own_variables(arena, facts, plan); /* No passed variable overrides these. */
    for (char *const *item = facts->environment; *item; item++) {
        const char *equals = strchr(*item, '=');
        if (equals && equals != *item)
            pass_variable(arena, plan, &lines, arena_copy(arena, *item, (size_t)(equals - *item)), equals + 1);
    }
    if (!program_is_high(plan->program)) {
        apply_set_lines(arena, plan, &plan->site->policy->top, true);
        FOR_EACH (assignment, facts->env_files)
            plan_set_variable(arena, plan, assignment->name, assignment->value, &assignment->origin);
        apply_set_lines(arena, plan, &plan->site->policy->top, false);
    }
    if (plan->program) {
        apply_set_lines(arena, plan, plan->program, true);
        apply_set_lines(arena, plan, plan->program, false);
    }
}
