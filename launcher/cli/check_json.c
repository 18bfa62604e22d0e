/* `stile check --json`: one object on one line. stile(1) lists its fields, which later releases keep. */
#include "launcher/cli/findings.h"
#include "policy/base/json.h"

#include <stdio.h>

static void add_source(struct text *json, const struct entry *entry)
{
    json_add_string(json, "source", entry ? origin_text(json->arena, &entry_source(entry)->origin) : NULL);
}

static void add_texts(struct text *json, const char *name, const struct entry *first)
{
    json_open(json, name, "[");
    FOR_EACH (entry, first)
        json_add_string(json, NULL, entry->text);
    text_add(json, "]");
}

static void add_files(struct text *json, const struct plan *plan)
{
    json_open(json, "grants", "[");
    for (const struct grant *rule = plan->rules; rule < plan->rules + plan->rule_count; rule++) {
        json_open(json, NULL, "{");
        json_add_string(json, "path", rule->path->path);
        json_open(json, "access", "[");
        for (unsigned access = ACCESS_READ; access <= ACCESS_SOCKET; access *= 2)
            if (rule->access & access)
                json_add_string(json, NULL, access_name(access));
        text_add(json, "]");
        add_source(json, rule->entry);
        text_add(json, "}");
    }
    text_add(json, "]");
    json_open(json, "holes", "[");
    for (size_t i = 0; i < plan->hole_count; i++) {
        json_open(json, NULL, "{");
        json_add_string(json, "path", plan->holes[i].path->path);
        json_add_string(json, "kind", key_row(plan->holes[i].entry->key)->name);
        json_add_boolean(json, "present", !plan->holes[i].path->error);
        add_source(json, plan->holes[i].entry);
        text_add(json, "}");
    }
    text_add(json, "]");
    json_open(json, "unprotected", "[");
    for (size_t i = 0; i < plan->unprotected_count; i++)
        json_add_string(json, NULL, plan->unprotected[i].path->path);
    text_add(json, "]");
    json_open(json, "private", "[");
    for (size_t i = 0; i < plan->isolation.place_count; i++)
        if (!plan->isolation.places[i].shared_by)
            json_add_string(json, NULL, plan->isolation.places[i].path);
    text_add(json, "]");
}

static void add_network(struct text *json, const struct plan *plan)
{
    json_add_string(json, "network", choice_name(json->arena, key_row(KEY_NETWORK)->value, plan->network.mode));
    json_open(json, "ports", "[");
    for (const struct port_rule *port = plan->network.ports; port < plan->network.ports + plan->network.port_count;
         port++) {
        json_open(json, NULL, "{");
        json_add_string(json, "access", port->rights & (RIGHT_CONNECT_TCP | RIGHT_SEND_UDP) ? "connect" : "listen");
        json_add_string(json, "protocol", port->rights & (RIGHT_CONNECT_TCP | RIGHT_BIND_TCP) ? "tcp" : "udp");
        json_add_number(json, "port", (long long)port->port);
        add_source(json, port->entry);
        text_add(json, "}");
    }
    text_add(json, "]");
    json_open(json, "hosts", "[");
    for (size_t i = 0; i < plan->network.host_count; i++) {
        const struct entry *entry = plan->network.hosts[i];
        json_open(json, NULL, "{");
        json_add_string(json, "host", host_line_host(json->arena, entry->host));
        json_add_number(json, "port", entry->host->port);
        add_source(json, entry);
        text_add(json, "}");
    }
    text_add(json, "]");
    json_add_boolean(json, "gate", plan->network.has_gate);
    json_add_boolean(json, "any_socket", plan->network.any_socket != NULL);
}

static void add_plan(struct text *json, const struct plan *plan)
{
    json_open(json, "plan", "{");
    json_add_string(json, "root", plan->resolved->root->path->path);
    add_files(json, plan);
    add_network(json, plan);
    json_open(json, "variables", "[");
    for (size_t i = 0; i < plan->environment.count; i++)
        json_add_string(json, NULL, plan->environment.variables[i]->name);
    text_add(json, "]");
    add_texts(json, "secrets", plan->program ? plan->program->secrets.first : NULL);
    json_open(json, "fields", "[");
    FOR_EACH (line, plan->program ? plan->program->secrets.first : NULL) {
        const struct secret *secret = table_get(&plan->resolved->policy->secrets_by_name, line->text);
        FOR_EACH (field, secret->fields.first)
            json_add_string(json, NULL, field->text);
    }
    text_add(json, "]");
    add_texts(json, "chown", plan->resolved->policy->volumes.first);
    json_add_string(json, "ipc", plan->shares_ipc ? "shared" : "private");
    json_open(json, "limits", "[");
    for (size_t i = 0; i < COUNT(plan->limits); i++)
        if (plan->limits[i])
            json_add_string(json, NULL, plan->limits[i]->text);
    text_add(json, "]");
    json_add_number(json, "timeout", (long long)plan->timeout);
    json_add_boolean(json, "broker", plan->broker != NULL);
    json_add_boolean(json, "namespace", plan->needs_namespace != NULL);
    text_add(json, "}");
}

static void add_command(struct text *json, const struct launch *launch)
{
    json_open(json, "command", "{");
    json_add_strings(json, "words", launch->command.words);
    json_add_string(json, "file", launch->command.file->error ? NULL : launch->command.file->path);
    json_add_string(json, "program", launch->command.program ? launch->command.program->name : NULL);
    json_add_string(json, "tier", program_is_high(launch->command.program) ? "high" : "low");
    json_add_string(json, "sha256", launch->snapshot.pin.digest);
    json_add_string(json, "directory", launch->start ? launch->start->path : NULL);
    text_add(json, "}");
}

static void add_programs(struct text *json, const struct findings *findings)
{
    const char *const *pin = findings->pins;
    json_open(json, "programs", "[");
    FOR_EACH (program, findings->pin_count ? findings->loaded.policy->programs : NULL) {
        json_open(json, NULL, "{");
        json_add_string(json, "name", program->name);
        json_add_string(json, "path", resolved_find(findings->loaded.resolved, program->path)->written);
        json_add_string(json, "tier", program_is_high(program) ? "high" : "low");
        json_add_string(json, "pin", *pin++);
        json_add_boolean(json, "confirm", program->confirm);
        json_add_string(json, "workdir", program->starts_in_copy ? "copy" : "real");
        add_texts(json, "data", program->data.first);
        add_texts(json, "secrets", program->secrets.first);
        json_add_string(json, "source", origin_text(json->arena, &program->origin));
        text_add(json, "}");
    }
    text_add(json, "]");
}

void check_print_json(struct arena *arena, const struct findings *findings)
{
    const struct launch *launch = &findings->launch;
    const struct resolved_path *policy = findings->loaded.file.path;
    struct text json = {.arena = arena};
    json_open(&json, NULL, "{");
    json_add_number(&json, "format", 1);
    json_add_string(&json, "verdict", findings->failure ? "refused" : "allowed");
    json_add_number(&json, "exit", findings->failure ? findings->failure->status : 0);
    json_add_string(&json, "error", findings->failure ? findings->failure->text : NULL);
    json_open(&json, "policy", "{");
    json_add_string(&json, "path", policy ? policy->path : NULL);
    json_add_string(&json, "sha256", findings->digest);
    json_add_string(&json, "trust", findings->trust);
    json_add_strings(&json, "difference", findings->difference);
    text_add(&json, "}");
    if (launch->command.words)
        add_command(&json, launch);
    else
        json_add_string(&json, "command", NULL);
    if (launch->plan)
        add_plan(&json, launch->plan);
    else
        json_add_string(&json, "plan", NULL);
    add_programs(&json, findings);
    json_add_number(&json, "landlock_abi", findings->abi < 0 ? 0 : findings->abi);
    json_open(&json, "promises", "{");
    for (enum promise promise = 0; promise < PROMISE_COUNT; promise++)
        json_add_boolean(&json, choice_name(json.arena, key_row(KEY_REQUIRE)->value, promise),
                         !findings->broken[promise]);
    text_add(&json, "}");
    json_open(&json, "warnings", "[");
    for (char **warning = findings->warnings; *warning; warning++)
        json_add_string(&json, NULL, *warning);
    if (findings->also)
        json_add_string(&json, NULL, findings->also);
    text_add(&json, "]}");
    (void)puts(json.data);
}
