//! A name for a server that the user did not name.

/// Programs that only start the real one, and their subcommands.
const LAUNCHERS: [&str; 18] = [
    "npx", "npm", "pnpm", "yarn", "bunx", "bun", "deno", "node", "uvx", "uv", "pipx", "python", "cargo",
    "docker", "run", "exec", "dlx", "env",
];
/// Flags of launchers that take a value.
const FLAGS_WITH_VALUES: [&str; 9] =
    ["-e", "--env", "-v", "--mount", "--name", "--from", "--with", "--directory", "--python"];

/// `npx -y @scope/server-memory@1.2` is `server-memory`.
pub(super) fn server_name(command: &[String]) -> String {
    let previous = std::iter::once("").chain(command.iter().map(String::as_str));
    let words = previous.zip(command).filter(|(previous, word)| {
        !FLAGS_WITH_VALUES.contains(previous) && !word.starts_with(['-', '[']) && !word.contains('=')
    });
    let names: Vec<_> = words.map(|(_, word)| stem(word)).filter(|name| !name.is_empty()).collect();
    let is_launcher = |name: &str| LAUNCHERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit()));
    names.iter().find(|name| !is_launcher(name)).or(names.first()).map_or("server", |name| name).to_owned()
}

fn stem(word: &str) -> &str {
    let file = word.rsplit(['/', '\\']).next().unwrap_or(word);
    file.split(['@', ':', '.']).next().unwrap_or(file)
}

#[cfg(test)]
mod tests {
    #[test]
    fn launchers_and_their_flags_are_passed_over() {
        for (command, name) in [
            ("npx -y @scope/server-memory@1.2", "server-memory"),
            ("/usr/bin/python3.11 -m weather", "weather"),
            ("docker run -i --rm -e TOKEN registry.example/org/tracker:v2", "tracker"),
            ("uv --directory /srv run shop.py", "shop"),
            ("node", "node"),
        ] {
            assert_eq!(super::server_name(&command.split(' ').map(String::from).collect::<Vec<_>>()), name);
        }
    }
}
