//! A server at a URL. The proxy reaches it in the client's place, and takes its headers from variables.

use anyhow::{Context, Result, bail, ensure};
use onrecord_proxy::credential_in_query;
use onrecord_recorder::redact::is_credential_header;
use serde_json::Value;

use super::entry::Entry;
use crate::config::{Client, HEADER_PREFIX, Invocation, Settings, shown_url};

/// Gemini CLI prefers the first.
pub(super) const URL_KEYS: [&str; 2] = ["httpUrl", "url"];
pub(super) const HEADER_KEYS: [&str; 2] = ["headers", "http_headers"];
/// Codex's settings that name variables.
pub(super) const BEARER: &str = "bearer_token_env_var";
pub(super) const FROM_VARIABLES: &str = "env_http_headers";
pub(super) const PASSED_ON: &str = "env_vars";
/// Ways to sign in that only the client can follow.
const SIGN_IN_KEYS: [&str; 7] =
    ["oauth", "oauth_resource", "scopes", "auth", "authProviderType", "headersHelper", "http_headers_helper"];

pub(super) fn wrap(entry: &mut Entry<'_>) -> Result<Invocation> {
    let server = entry.server;
    let mut urls = URL_KEYS.into_iter().filter_map(|key| Some((key, server.text(key)?)));
    let (url_key, url) = urls.next().context("it has neither a command nor a URL")?;
    ensure!(urls.next().is_none(), "it has both `httpUrl` and `url`; remove one");
    let is_http =
        ["http://", "https://", "$"].iter().any(|start| url.to_ascii_lowercase().starts_with(start));
    ensure!(is_http && server.text("type") != Some("ws"), "the proxy reaches only http and https URLs");
    ensure!(entry.list("args")?.is_empty(), "it has both a URL and `args`; remove one");
    if let Some(key) = SIGN_IN_KEYS.into_iter().find(|key| server.settings.contains_key(*key)) {
        bail!("only the client can act on its `{key}`; remove that, wrap again, and use `onrecord login`");
    }

    let mut invocation = Invocation::of(Vec::new());
    invocation.add("--url", url);
    entry.settings.shift_remove(url_key);

    entry.note.transport = server.text("type").map(str::to_owned);
    if entry.note.transport.is_some() {
        entry.set("type", "stdio");
    }
    // These go in before `env`, where a reader expects them.
    entry.start_with("", &invocation);
    move_headers(entry, &mut invocation)?;
    if server.client == Client::Codex {
        move_variable_headers(entry, &mut invocation)?;
    }
    entry.note.moved =
        server.settings.keys().filter(|key| !entry.settings.contains_key(*key)).cloned().collect();

    if server.client == Client::ClaudeCode && entry.settings.contains_key("env") {
        entry.advice.push(format!(
            "Claude Code may call {HEADER_PREFIX}… missing; leave it unset, since the entry has it"
        ));
    }
    let shown = shown_url(url);
    if credential_in_query(url).is_some() || shown != url {
        entry.advice.push(
            "its URL is now on a command line, where other users of this machine can see any key in it"
                .into(),
        );
    } else if !invocation.headers().any(|(name, _)| is_credential_header(name)) {
        entry.advice.push(format!("if it has a sign-in, run `onrecord login {shown}`"));
    }
    Ok(invocation)
}

fn move_headers(entry: &mut Entry<'_>, invocation: &mut Invocation) -> Result<()> {
    for (name, value) in take_table(entry, headers_key(entry.server.client))? {
        if is_setting(&name, &value) {
            invocation.add("--header", &format!("{name}: {value}"));
            continue;
        }
        let suffix = name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut variable = format!("{HEADER_PREFIX}{suffix}");
        while entry.settings.get("env").is_some_and(|variables| variables.get(&variable).is_some()) {
            variable.push('_');
        }
        invocation.add("--header", &format!("{name}: ${{{variable}}}"));
        entry.set_in("env", &variable, value);
    }
    Ok(())
}

/// The proxy redacts whatever it takes from a variable, and a record without the word `true` is hard to read.
fn is_setting(name: &str, value: &str) -> bool {
    let is_word = |part: &str| {
        (part.len() <= 16 && part.bytes().all(|byte| byte.is_ascii_lowercase()))
            || (part.len() <= 2 && part.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let is_switch = value.len() <= 5 && value.chars().all(|c| c.is_ascii_alphanumeric());
    !is_credential_header(name)
        && (is_switch
            || value.parse::<jiff::civil::Date>().is_ok()
            || value.split([',', '-', '_', '.', '/']).all(is_word))
}

fn move_variable_headers(entry: &mut Entry<'_>, invocation: &mut Invocation) -> Result<()> {
    let mut variables = entry.list(PASSED_ON)?;
    if let Some(Value::String(variable)) = entry.settings.shift_remove(BEARER) {
        invocation.add("--header", &format!("Authorization: Bearer ${{{variable}}}"));
        variables.push(variable);
    }
    for (name, variable) in take_table(entry, FROM_VARIABLES)? {
        invocation.add("--header", &format!("{name}: ${{{variable}}}"));
        variables.push(variable);
    }
    if !variables.is_empty() {
        entry.set(PASSED_ON, variables);
    }
    Ok(())
}

fn take_table(entry: &mut Entry<'_>, key: &str) -> Result<Vec<(String, String)>> {
    let Some(table) = entry.settings.shift_remove(key) else { return Ok(Vec::new()) };
    let pair = |(name, value): (&String, &Value)| Some((name.clone(), value.as_str()?.to_owned()));
    let pairs = table.as_object().and_then(|table| table.iter().map(pair).collect());
    pairs.with_context(|| format!("its `{key}` is not a table of strings"))
}

pub(super) fn unwrap(entry: &mut Entry<'_>, invocation: &Invocation) -> Result<()> {
    let client = entry.server.client;
    let url = invocation.value("--url").context("it has neither a command nor --url")?;
    let url_key = URL_KEYS.into_iter().find(|key| entry.note.moved.iter().any(|moved| moved == key));
    let url_key = url_key.context("it was wrapped by hand, so its earlier form is not known")?;
    entry.settings.shift_remove("command");
    entry.set("args", Vec::<Value>::new());
    entry.note.moved.clone().iter().for_each(|key| entry.set(key, Settings::new()));
    entry.set(url_key, url);
    entry.note.transport.clone().into_iter().for_each(|transport| entry.set("type", transport));

    for (name, template) in invocation.headers() {
        let Some((start, variable)) = template.strip_suffix('}').and_then(|rest| rest.split_once("${"))
        else {
            entry.set_in(headers_key(client), name, template);
            continue;
        };
        match (entry.take_variable(variable), client, start) {
            (Some(Value::String(value)), ..) => {
                entry.set_in(headers_key(client), name, format!("{start}{value}"))
            }
            (_, Client::Codex, "") => entry.set_in(FROM_VARIABLES, name, variable),
            (_, Client::Codex, "Bearer ") if name == "Authorization" => entry.set(BEARER, variable),
            _ => bail!("its header {name} takes {variable}, which is not in its `env`; add it there"),
        }
        if let Some(Value::Array(passed_on)) = entry.settings.get_mut(PASSED_ON) {
            passed_on.retain(|other| other != variable);
        }
    }
    entry.drop_empty_keys(&["env", PASSED_ON, BEARER, FROM_VARIABLES, headers_key(client)]);
    let left = ["env", PASSED_ON, "cwd"].into_iter().find(|key| entry.settings.contains_key(*key));
    if client == Client::Codex
        && let Some(key) = left
    {
        bail!("Codex takes no `{key}` beside a URL; remove what you added there");
    }
    Ok(())
}

fn headers_key(client: Client) -> &'static str {
    HEADER_KEYS[usize::from(client == Client::Codex)]
}
