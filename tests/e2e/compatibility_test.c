/* What release 0.1.0 wrote still works, and what it printed is still printed. See compatibility/record.sh. */
#include "support/harness.h"

#define FIXTURES "$SOURCE/compatibility/0.1.0"
#define COMPARE "python3 -I $SOURCE/compatibility/compare.py"

__attribute__((constructor)) static void need_fixtures(void)
{
    harness_need_source("tests/compatibility");
}

static void lay_out(void)
{
    assert_prints(run("cp -R " FIXTURES "/project/. $PROJECT && cp -R " FIXTURES "/home/. $HOME"), "");
}

/* A record holds its policy's path and is named for that path's digest, so both move with the project. */
static void lay_out_with_trust(void)
{
    lay_out();
    assert_prints(run("name() { printf %%s $1/project/stile.policy | sha256sum | cut -c-64; }\n"
                      "umask 077; mkdir -p $XDG_STATE_HOME/stile/trust\n"
                      "sed \"2s|^/srv/|$SCRATCH/|\" " FIXTURES "/written/trust/$(name /srv) \\\n"
                      "    >$XDG_STATE_HOME/stile/trust/$(name $SCRATCH)"),
                  "");
    setenv("CALLER_TOKEN", "sample-from-a-variable", 1);
}

static void need_every_key(void)
{
    need_abi(ABI_TCP);
    skip_unless(namespaces_work(), "namespaces");
}

static struct result check_field(const char *field)
{
    need_program("jq");
    return run("stile check --json 2>/dev/null 7</dev/null | jq -j '%s'", field);
}

TEST(a_released_trust_record_holds_until_the_policy_changes_or_trust_is_revoked)
{
    lay_out();
    assert_prints(check_field(".policy.trust"), "untrusted");
    lay_out_with_trust();
    assert_prints(check_field(".policy.trust"), "trusted");
    assert_prints(run("echo '# more' >>stile.policy"), "");
    assert_prints(check_field(".policy.trust"), "changed");
    assert_out_has(run("stile trust --revoke"), "no longer trusted");
    assert_prints(check_field(".policy.trust"), "untrusted");
}

TEST(a_released_pin_matches_its_tree_until_a_file_a_mode_or_a_link_changes)
{
    static const char *const changes[] = {
        "echo >>lib/nested/deeper/step", "chmod -x lib/nested/deeper/step",
        "ln -sfn empty lib/current",     "rm lib/.settings",
        "echo >>settings.env",
    };
    for (size_t i = 0; i < LENGTH_OF(changes); i++) {
        remove_tree("lib");
        lay_out_with_trust();
        assert_prints(check_field(".programs[].pin + \" \""), "matches matches ");
        assert_prints(run("%s", changes[i]), "");
        assert_prints(check_field(".programs[].pin + \" \""), "differs matches ");
    }
}

TEST(the_released_policy_pin_and_trust_record_launch_a_program_with_its_secrets)
{
    need_every_key();
    lay_out_with_trust();
    assert_prints(run("stile -- ./deploy staging 7</dev/null"),
                  "a library\na nested step\nin work, for staging: ***\nfour secrets\n");
}

TEST(the_top_level_keys_of_the_released_policy_keep_their_effects)
{
    need_every_key();
    lay_out_with_trust();
    write_script("look", "#!/bin/sh\n"
                         "exec 2>/dev/null\n"
                         "echo \"$GREETING|$FROM_SETTINGS|$PASSED_ON|$CALLER_TOKEN|$(ulimit -n)\"\n"
                         "cat $1/data/file - <&7; $1/tools/tool\n"
                         "echo wrote >$1/cache/file && cat $1/cache/file\n"
                         "cat reviewed/file; true >reviewed/file || echo not written\n"
                         "cat private.txt $1/keys/token || echo not read\n"
                         "[ $HOME != $1 ] && echo a private home\n");
    assert_prints(run("PASSED_ON=yes stile -- ./look $HOME 7<$OUTSIDE/file"),
                  "hello there|a setting|yes||512\ndata\n" OUTSIDE_TEXT
                  "a tool\nwrote\nprotected\nnot written\nnot read\na private home\n");
}

TEST(the_released_scenario_gives_the_same_pins_json_and_audit_lines_and_extends_the_released_log)
{
    need_every_key();
    need_program("python3");
    lay_out();
    assert_prints(run("cp " FIXTURES "/written/audit.jsonl $HOME"), "");
    assert_status(run("$SOURCE/compatibility/scenario.sh $OUTSIDE"), 0);
    assert_prints(run("cmp stile.policy " FIXTURES "/project/stile.policy"), "");
    assert_prints(run("cd " FIXTURES "/written; size=$(wc -c <audit.jsonl)\n"
                      "cmp -n $size audit.jsonl $HOME/audit.jsonl\n"
                      "tail -c +$((size + 1)) $HOME/audit.jsonl | grep -v '\"action\":\"exit\"' >$OUTSIDE/audit.jsonl\n"
                      "for file in *.json*; do " COMPARE " $file $OUTSIDE/$file $SCRATCH; done; ls *.json* | wc -l"),
                  "9\n");
}

TEST(the_comparison_notices_a_field_that_is_gone_or_has_another_type_or_value_and_accepts_a_new_one)
{
    need_program("jq");
    need_program("python3");
    assert_prints(run("jq -c 'del(.plan.grants[0].access) | .landlock_abi = \"6\" | .command.tier = \"low\" | .new = 1'"
                      " " FIXTURES "/written/high.json | sed 's/\"promises\"/\"vows\"/' >today\n" COMPARE " " FIXTURES
                      "/written/high.json today /srv | cut -d ' ' -f 2,3"),
                  "command.tier was\nplan.grants[].access is\nlandlock_abi was\npromises is\n");
}
