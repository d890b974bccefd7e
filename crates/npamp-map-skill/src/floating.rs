//! Telling whether a server's command runs whatever a registry has today.

/// The package or image that `argv` runs, if it names no exact version of it.
///
/// It knows npx, bunx, `pnpm dlx`, uvx, `uv tool run`, `pipx run`, docker and podman, and any `@latest`.
pub fn floating_package<'a>(argv: &[&'a str]) -> Option<&'a str> {
    // One word may be a whole command, as after `sh -c`.
    let of_script = |word: &&'a str| of_words(&Vec::from_iter(word.split_whitespace()));
    of_words(argv).or_else(|| argv.iter().filter(|word| word.contains(' ')).find_map(of_script))
}

fn of_words<'a>(argv: &[&'a str]) -> Option<&'a str> {
    let by_runner = (0..argv.len()).find_map(|start| of_runner(&argv[start..]));
    by_runner.or_else(|| argv.iter().copied().find(|word| word.ends_with("@latest")))
}

fn of_runner<'a>(argv: &[&'a str]) -> Option<&'a str> {
    let (program, arguments) = argv.split_first()?;
    let program =
        program.rsplit(['/', '\\']).next()?.trim_end_matches(".cmd").trim_end_matches(".exe");
    match (program, arguments) {
        ("npx" | "bunx" | "pnpx", rest)
        | ("pnpm" | "yarn", ["dlx", rest @ ..])
        | ("npm", ["exec", rest @ ..])
        | ("bun", ["x", rest @ ..]) => {
            package(rest, &["--package", "-p"]).filter(|it| !is_exact(it))
        }
        ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) | ("pipx", ["run", rest @ ..]) => {
            package(rest, &["--from", "--spec"]).filter(|it| !is_exact(it))
        }
        // Whoever owns an image can move any of its tags.
        ("docker" | "podman", ["run", rest @ ..]) => {
            package(rest, &[]).filter(|it| !it.contains("@sha256:"))
        }
        _ => None,
    }
}

/// The value of one of the options `naming`, or else the first word that is no option and no option's value.
fn package<'a>(arguments: &[&'a str], naming: &[&str]) -> Option<&'a str> {
    let mut words = arguments.iter().copied().take(MAX_OPTIONS);
    loop {
        let word = words.next()?;
        match word.split_once('=') {
            _ if !word.starts_with('-') => return Some(word),
            _ if naming.contains(&word) => return words.next(),
            Some((option, value)) if naming.contains(&option) => return Some(value),
            None if !SWITCHES.contains(&word) => drop(words.next()),
            _ => {}
        }
    }
}

/// Whether it is a local path, or has a whole version or a commit's id.
fn is_exact(package: &str) -> bool {
    let version = package
        .rsplit_once("==")
        .or(package.rsplit_once(['@', '#']))
        .map_or("", |(_, version)| version);
    let is_commit = version.len() >= 40 && version.bytes().all(|digit| digit.is_ascii_hexdigit());
    let numbers =
        version.split('.').take_while(|it| it.starts_with(|c: char| c.is_ascii_digit())).count();
    let needed = if package.contains("==") && !version.ends_with('*') { 1 } else { 3 };
    package.starts_with(['.', '/', '$']) || is_commit || numbers >= needed
}

/// The options of those programs that take no value.
const SWITCHES: [&str; 24] = [
    "--",
    "--bun",
    "--detach",
    "--init",
    "--interactive",
    "--isolated",
    "--native-tls",
    "--no-cache",
    "--no-install",
    "--offline",
    "--prefer-offline",
    "--prefer-online",
    "--privileged",
    "--quiet",
    "--read-only",
    "--refresh",
    "--rm",
    "--silent",
    "--yes",
    "-i",
    "-it",
    "-q",
    "-t",
    "-y",
];
const MAX_OPTIONS: usize = 256;
