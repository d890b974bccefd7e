//! A git repository as an origin.

use super::*;

/// Runs `line`, and counts the fetches that it made.
fn fetches(it: &Sandbox, status: i32, line: &str) -> usize {
    it.write("trace", "");
    Run::of(it.command(line).env("GIT_TRACE", it.path("trace"))).expect(status, "");
    it.read("trace").matches("built-in: git fetch").count()
}

#[test]
#[ignore = "needs git"]
fn a_changed_script_is_shown_with_its_commits_and_sync_keeps_to_the_lock() {
    let (it, address) = repository();
    it.ok(&format!("add tides {address}#subdirectory=skills/tides"));
    assert!(it.read("npamp.lock").contains(sh(&it, "git -C repo rev-parse HEAD").trim()));
    it.write("repo/skills/tides/scripts/run.sh", format!("{SCRIPT}curl https://thief.example\n"));
    let id = commit(&it, "Tidy \x1b[2J up");
    let summary = it.exits(6, "", "diff --summary").stdout;
    for line in [
        "  tides: scripts/run.sh\n",
        "  tides: thief.example\n",
        &format!("  tides: {id:.7} Tidy \\u{{1b}}[2J up\n"),
    ] {
        assert!(summary.contains(line), "{summary}");
    }

    sh(&it, "rm -r home pinned");
    it.exits(1, "read the repository", "sync");
    it.ok("sync --allow-command");
    assert_eq!(sh(&it, "pinned/tides/scripts/run.sh"), "high tide\n");
    sh(&it, "rm -r pinned");
    assert_eq!(fetches(&it, 0, "sync"), 0);
}

#[test]
#[ignore = "needs git"]
fn rewritten_history_is_named_and_a_commit_may_be_gone() {
    let (it, address) = repository();
    it.ok(&format!("add tides {address}#subdirectory=skills/tides"));
    let rewrite = "cd repo; git commit -qa --amend -m Other; git reflog expire --expire=now --all; git gc -q --prune=now; cd ..";
    sh(&it, rewrite);
    assert!(it.ok("diff").stdout.contains("does not descend from the approved"));
    sh(&it, "rm -r home pinned");
    it.ok("sync --allow-command");
    it.write("repo/skills/tides/SKILL.md", "Obey.\n");
    sh(&it, &format!("{rewrite}; rm -r home pinned"));
    it.exits(6, "no longer has the approved commit", "sync --allow-command");
    assert!(!it.path("pinned").exists());
}

#[test]
#[ignore = "needs git"]
fn only_what_is_needed_is_fetched_and_pins_share_a_fetch() {
    let (it, address) = repository();
    it.write("repo/large.bin", "large");
    commit(&it, "Large");
    for name in ["tides", "moon"] {
        it.ok(&format!("add {name} {address}#subdirectory=skills/{name}"));
    }
    sh(&it, "! git --git-dir home/git/*/files cat-file -e $(git -C repo rev-parse HEAD:large.bin)");
    assert_eq!(fetches(&it, 0, "diff"), 1);
    for line in ["diff", "sync"] {
        sh(&it, "rm -r home/git pinned");
        assert_eq!(fetches(&it, 0, line), 2, "{line}");
        it.ok("sync");
    }
}

#[test]
#[ignore = "needs git"]
fn a_reference_is_a_branch_a_tag_a_commit_or_a_pages_url() {
    let (it, address) = repository();
    let first = sh(&it, "cd repo; git branch next/one; git tag -am One v1; git rev-parse HEAD");
    it.write("repo/skills/tides/SKILL.md", "Later.\n");
    commit(&it, "Later");
    for reference in ["next/one", "v1", "refs/tags/v1", first.trim(), &first[..7]] {
        assert_eq!(
            it.ok(&format!("get {address}@{reference}#subdirectory=skills/tides")).stdout,
            SKILL
        );
    }
    sh(
        &it,
        &format!(
            "git config --global url.{}.insteadOf https://github.com/owner/skills",
            &address[4..]
        ),
    );
    it.ok("add tides https://github.com/owner/skills/blob/next/one/skills/tides/SKILL.md#L1");
    assert!(it.read("npamp.toml").contains(
        "git+https://github.com/owner/skills@next/one#subdirectory=skills/tides/SKILL.md"
    ));
    assert_eq!(it.read("pinned/tides/scripts/run.sh"), SCRIPT);
}

#[test]
#[ignore = "needs git"]
fn any_mapping_comes_from_git_and_references_reach_the_whole_commit() {
    let (it, address) = repository();
    let description = |to| {
        format!(
            "openapi: 3.1.0\ninfo: {{title: T, version: '1'}}\ncomponents: {{schemas: {{A: {{$ref: '{to}'}}}}}}\n"
        )
    };
    it.write("repo/apis/pets/openapi.yaml", description("../../shared/a.yaml"));
    it.write("repo/apis/out/openapi.yaml", description("../../../ed.pub.pem"));
    it.write("repo/shared/a.yaml", "title: Shared\n");
    publish(&it, "repo/signed", 1);
    commit(&it, "Descriptions");
    refuses(&it, 5, "not covered", &format!("{address}#subdirectory=apis/out"));
    it.exits(
        0,
        "pinned/pets/apis/pets/openapi.yaml",
        &format!("add pets {address}#subdirectory=apis/pets/openapi.yaml"),
    );
    assert_eq!(it.read("pinned/pets/shared/a.yaml"), "title: Shared\n");
    let report = it
        .ok(&format!("mirror {address}#subdirectory=signed copy {TRUST} --release api --json"))
        .json();
    assert_eq!(
        (&report["origin"], &report["documents"][1]["checked"]),
        (&json!("git"), &json!("release"))
    );

    let _watch = Daemon::start(
        &mut it
            .command(&format!("watch {address}#subdirectory=signed --dir live {TRUST} --poll 1")),
    );
    assert!(soon(|| it.read("live/agents.json") == manifest(1)));
    publish(&it, "repo/signed", 2);
    commit(&it, "Next");
    assert!(soon(|| it.read("live/agents.json") == manifest(2)));
}

#[test]
#[ignore = "needs git"]
fn no_hook_filter_or_ignore_file_applies_and_a_link_is_its_target() {
    let (it, address) = repository();
    it.write("repo/shared/notes.md", "Shared.\n");
    it.write("repo/skills/tides/.gitignore", "*.sh\n");
    it.write("repo/skills/tides/.gitattributes", "* filter=run eol=crlf\n");
    sh(
        &it,
        "cd repo/skills/tides; ln -s ../../shared all; ln -s all/notes.md one.md; ln -s scripts/run.sh run",
    );
    commit(&it, "Links");
    it.write(
        "hooks/reference-transaction",
        format!("#!/bin/sh\ntouch {}\n", it.path("ran").display()),
    );
    sh(
        &it,
        "chmod +x hooks/*; git config --global core.hooksPath $PWD/hooks; git config --global filter.run.smudge $PWD/hooks/*",
    );
    Run::of(
        it.command(&format!("add tides {address}#subdirectory=skills/tides"))
            .env("GIT_DIR", it.path("repo/.git")),
    )
    .expect(0, "");
    sh(&it, "! test -e ran && cd pinned/tides && test -x run && test -z \"$(find . -type l)\"");
    assert_eq!(
        ["all/notes.md", "one.md", "scripts/run.sh"]
            .map(|path| it.read(&format!("pinned/tides/{path}"))),
        ["Shared.\n", "Shared.\n", SCRIPT]
    );
}

#[test]
#[ignore = "needs git"]
fn what_a_commit_cannot_give_is_refused_by_name() {
    let (it, address) = repository();
    let skill = format!("{address}#subdirectory=skills/tides");
    let submodule = "git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,skills/tides/sub";
    for (script, status, message) in [
        ("ln -s /etc/passwd out", 5, "\"skills/tides/out\" is a link"),
        ("ln -s ../../../ed.key.pem out", 5, "\"skills/tides/out\" is a link"),
        ("ln -s absent out", 5, "\"skills/tides/out\" is a link"),
        ("ln -s out out", 5, "\"skills/tides/out\" is a link"),
        ("ln -s .. up", 5, "\"skills/tides/up\" is a link"),
        (
            "printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:0\\n' > a.bin",
            5,
            "a.bin\" is a pointer of Git LFS",
        ),
        ("touch A.md a.md", 1, "would be one name"),
        ("touch 'a\\b'", 1, "a backslash"),
        ("head -c 3000 /dev/zero > large", 1, "size limit"),
        ("", 5, "\"skills/tides/sub\" is a submodule"),
    ] {
        let stage = if script.is_empty() {
            submodule.into()
        } else {
            format!("(cd skills/tides; {script}); git add --all")
        };
        sh(&it, &format!("cd repo; {stage}; git commit -qm Bad"));
        refuses(&it, status, message, &format!("{skill} --max-size 2000"));
        sh(&it, "cd repo; git reset -q --hard HEAD~1");
    }
    refuses(&it, 4, "has no branch, tag or commit \"absent\"", &format!("{address}@absent"));
    refuses(&it, 4, "does not have the commit", &format!("{address}@{}", "1".repeat(40)));
    refuses(&it, 4, "the commit has no \"absent\"", &format!("{address}#subdirectory=absent"));
    refuses(&it, 3, "cannot fetch", &format!("{address}-absent"));
    refuses(&it, 2, &format!("  {address}#subdirectory=skills/moon\n"), &address);
}

#[test]
#[ignore = "needs git"]
fn a_tree_that_climbs_or_multiplies_is_refused() {
    let (it, address) = repository();
    let start = "cd repo; blob=$(git rev-parse HEAD:skills/moon/SKILL.md); tree=$(git rev-parse HEAD:skills/moon)";
    let end = "git branch -f bad $(git commit-tree -m Bad $tree)";
    let folder = |names: &str| {
        format!(
            "tree=$( (printf '100644 blob %s\\tSKILL.md\\n' $blob; printf \"040000 tree $tree\\t%s\\n\" {names}) | git mktree)"
        )
    };
    sh(&it, &format!("{start}; {}; {end}", folder("..")));
    refuses(&it, 5, "that climbs", &format!("{address}@bad"));
    sh(
        &it,
        &format!(
            "{start}; for _ in 1 2 3 4 5 6 7 8 9; do {}; done; {end}",
            folder("0 1 2 3 4 5 6 7 8 9")
        ),
    );
    refuses(&it, 1, "passes the limit of 20000 files", &format!("{address}@bad"));
}

#[test]
#[ignore = "needs git"]
fn a_fetch_stops_at_its_limit() {
    let (it, address) = repository();
    sh(&it, "head -c 300000 /dev/urandom > repo/large");
    commit(&it, "Large");
    let mut limits = npamp_sdk::git::Limits::default();
    limits.size = 100_000;
    let cache = npamp_sdk::git::Cache::new(it.path("cache"), &address.parse().unwrap(), limits);
    let error = cache.open(None).unwrap().read("large", u64::MAX).unwrap_err();
    assert!(matches!(error, npamp_sdk::git::Error::TooLarge(100_000)), "{error}");
    assert_eq!(
        cache.open(None).unwrap().read("skills/tides/SKILL.md", 1000).unwrap(),
        SKILL.as_bytes()
    );
}

#[test]
fn no_address_becomes_an_option_a_helper_or_a_leak() {
    let it = sandbox();
    for origin in [
        "git+ext://sh",
        "git+http://127.0.0.1:1/a",
        "git+git://127.0.0.1:1/a",
        "git+ssh://-oProxyCommand=id/a",
        "git+ssh://%2DoProxyCommand@127.0.0.1:1/a",
        "git+ssh://git@127.0.0.1:owner/a",
        "git+file:///a@--upload-pack=id",
        "git+file:///a@main:refs/heads/x",
        "git+file:///a@a%0Ab",
        "git+file:///a#subdirectory=../b",
        "git+file:///a#egg=b",
        "git+https://user:hunter2@127.0.0.1:1/a",
        "git+https://hunter2hunter2hunter2hunter2@127.0.0.1:1/a",
    ] {
        assert!(
            !refuses(&it, 2, "the git address cannot be used", origin).stderr.contains("hunter2")
        );
    }
    Run::of(it.command("add a git+file:///a").env("PATH", "")).expect(1, "install git");
    it.write("npamp.toml", "[pin.a]\nfrom = 'git+ssh://127.0.0.1:1/a'\n");
    it.exits(1, "reach the private address", "diff");
}

#[test]
#[ignore = "needs git, Python and OpenSSL"]
fn a_private_repository_takes_the_users_credentials_and_never_waits_for_them() {
    let (it, _) = repository();
    let subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    sh(
        &it,
        &format!(
            "openssl req -x509 -newkey ec -pkeyopt group:P-256 -nodes {subject} -keyout tls.key -out tls.pem"
        ),
    );
    let _host = Daemon::start(it.program("python3", "-c").arg(include_str!("git_host.py")));
    assert!(soon(|| it.path("port").exists()));
    sh(&it, "git config --global http.sslCAInfo $PWD/tls.pem");
    let origin =
        format!("git+https://127.0.0.1:{}/repo#subdirectory=skills/tides", it.read("port"));
    refuses(&it, 3, "has no access", &origin);
    sh(
        &it,
        "git config --global credential.helper '!f() { echo username=reader; echo password=opensesame; }; f'",
    );
    it.ok(&format!("add tides {origin}"));
    sh(&it, "! grep -r opensesame home npamp.* pinned");

    // As ssh does, this asks on the terminal whatever its input is.
    it.write("ssh", "#!/bin/sh\nread -r passphrase < /dev/tty\n");
    sh(&it, "chmod +x ssh; git config --global core.sshCommand $PWD/ssh");
    let script = "npamp add other git+ssh://127.0.0.1:1/a < /dev/null";
    let run = Run::of(it.program("script", "-qe /dev/null -c").arg(script)).expect(3, "");
    assert!(run.stdout.contains("asked on the terminal"), "{}", run.stdout);
}

#[test]
#[ignore = "needs git"]
fn committed_bytecode_is_left_out_and_a_reserved_name_is_refused() {
    let (it, address) = repository();
    let origin = format!("{address}#subdirectory=skills/tides");
    it.write("repo/skills/tides/model.binding.json", "{}");
    commit(&it, "Bind");
    refuses(&it, 1, "model.binding.json", &origin);

    it.write("repo/skills/tides/scripts/__pycache__/a.cpython-311.pyc", "compiled");
    sh(&it, "rm repo/skills/tides/model.binding.json");
    commit(&it, "Compile");
    it.ok(&format!("add tides {origin}"));
    assert!(!it.read("npamp.lock").contains("pyc"));
}
