//! One run, from its locks to its outcome.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use onrecord_recorder::journal::{Header, Journal};
use onrecord_recorder::redact::Redactor;
use onrecord_recorder::{Run, RunId, private};
use onrecord_review::{Bundle, STATE_FILE, ServerView, TRANSCRIPT_FILE};
use onrecord_wire::{Status, glob_matches};
use serde_json::{Map, Value, json};

use super::conversation::Conversation;
use super::stage::{Helper, Part};
use super::{Director, ROUND_TAG};
use crate::command::Launch;
use crate::facts::Facts;
use crate::plan::Scenario;
use crate::{Bench, Error, Played, Slot};

/// Clients' own tools that reach nothing but the client and its MCP servers.
const HARMLESS_TOOLS: [&str; 5] =
    ["ToolSearch", "TodoWrite", "ListMcpResourcesTool", "ReadMcpResourceTool", "list_mcp_resource*"];

struct Trial<'a> {
    director: &'a Director<'a>,
    slot: &'a Slot,
    scenario: &'a Scenario,
    run: Run,
    tags: BTreeMap<String, String>,
    part: Part,
}

impl Director<'_> {
    pub(super) async fn play_one(
        &self,
        round: &str,
        slot: &Slot,
        bench: &Bench<'_>,
    ) -> Result<Played, Error> {
        let scenario = self.plan.scenarios.iter().find(|scenario| scenario.id == slot.scenario);
        let scenario = scenario
            .ok_or_else(|| Error::Undecidable(format!("`{}`: there is no such scenario", slot.scenario)))?;
        let id = RunId::fresh()?;
        let tags = [
            (ROUND_TAG, round),
            ("scenario", &slot.scenario),
            ("agent", &slot.agent),
            ("repeat", &slot.repeat.to_string()),
        ];
        let tags: BTreeMap<_, _> = tags.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        let flags = tags
            .iter()
            .map(|(key, value)| format!("--tag={key}={value}"))
            .chain([format!("--run={id}")])
            .collect();
        let own_prefix = || format!("test-{}-", id.as_str().rsplit('-').next().unwrap_or(""));
        let prefix = self
            .plan
            .servers_of(slot)
            .find_map(|server| server.fixed_prefix())
            .map_or_else(own_prefix, Into::into);
        let trial = Trial {
            director: self,
            slot,
            scenario,
            run: self.home.run(&id),
            tags,
            part: Part { flags, prefix },
        };
        trial.play(bench).await
    }
}

impl Trial<'_> {
    async fn play(&self, bench: &Bench<'_>) -> Result<Played, Error> {
        let director = self.director;
        let locks = director.take_locks(self.slot, &self.part).await;
        let (mut void, mut warnings, mut seconds) = (locks.as_ref().err().cloned(), Vec::new(), 0.0);
        if locks.is_ok() {
            director.sweep(self.slot, &self.part).await;
            // While the run is live, the sweeps of other runs leave its things alone.
            let (live, started) = (self.run.enter()?, Instant::now());
            void = self.act().await?.err();
            seconds = started.elapsed().as_secs_f64();
            drop(live);
            warnings = director.sweep(self.slot, &self.part).await;
        }
        drop(locks);
        self.record_if_unrecorded()?;

        let bundle = Bundle::of_stored(&self.run)?;
        let scrub = |text: &String| director.redactor.text(text).chars().take(500).collect();
        let void = void.or_else(|| self.flaw_in(&bundle));
        if void.is_none()
            && bundle.calls.is_empty()
            && self.director.plan.servers_of(self.slot).any(|server| !server.is_rest())
        {
            warnings.push(format!(
                "the agent spoke to no server; its stderr is in {}",
                self.run.folder().display()
            ));
        }
        let expectations = if void.is_none() { bench.decide(&bundle, &[]).await? } else { Vec::new() };
        Ok(Played {
            run: self.run.name(),
            void: void.as_ref().map(scrub),
            seconds,
            warnings: warnings.iter().map(scrub).collect(),
            integrity: bundle.integrity.into(),
            expectations,
            facts: Facts::of(&bundle),
        })
    }

    /// The inner error is why the run is void.
    async fn act(&self) -> Result<Result<(), String>, Error> {
        let settings = &self.scenario.settings;
        if let Err(void) = self.hook("before", settings.before.as_deref()).await {
            return Ok(Err(void));
        }
        let scratch = tempfile::Builder::new()
            .prefix("onrecord-")
            .tempdir()
            .map_err(Error::in_file(&std::env::temp_dir()))?;
        let (mut listeners, mut conversation) =
            (Vec::new(), Conversation::new(self.scenario, self.director.plan.folder(), scratch.path()));
        let talked = match self.set_up(scratch.path(), &mut listeners).await {
            Ok(agent) => conversation.hold(&agent, &self.run, listeners.len()).await,
            Err(void) => Err(void),
        };
        for listener in listeners {
            listener.stop().await;
        }
        self.store(TRANSCRIPT_FILE, conversation.transcript().as_bytes())?;
        self.store("agent.log", &conversation.log)?;
        let dumped = self.hook("after", settings.after.as_deref()).await;
        if let Ok(Some(dump)) = &dumped {
            let is_json = serde_json::from_str::<Value>(dump).is_ok();
            self.store(STATE_FILE, if is_json { dump.clone() } else { json!(dump).to_string() }.as_bytes())?;
        }
        Ok(talked.and(dumped.map(drop)))
    }

    /// Starts the listeners and writes the client's config. Returns how to start the agent.
    async fn set_up(&self, scratch: &Path, listeners: &mut Vec<Helper>) -> Result<Launch, String> {
        let (director, config, folder) = (self.director, scratch.join("mcp.json"), scratch.join("work"));
        let command = director.plan.agents.get(&self.slot.agent).map_or("", String::as_str);
        let mut agent = self
            .with_run(Launch::from_afar(command, director.plan.folder(), &folder))
            .with("ONRECORD_MCP_CONFIG", &config);
        let (mut entries, mut has_rest) = (Map::new(), false);
        for server in director.plan.servers_of(self.slot) {
            if !server.listens() {
                entries.insert(server.name.clone(), director.config_entry(server, &self.part));
                continue;
            }
            let (listener, url) = director.listen(server, &self.part).await?;
            listeners.push(listener);
            if !server.is_rest() {
                entries.insert(server.name.clone(), json!({"type": "http", "url": url}));
                continue;
            }
            if !std::mem::replace(&mut has_rest, true) {
                agent = agent.with("ONRECORD_REST_URL", &url);
            }
            agent = agent.with(
                &format!("ONRECORD_REST_URL_{}", server.name.to_uppercase().replace(['-', '.'], "_")),
                url,
            );
        }
        let write = || {
            std::fs::create_dir(&folder)?;
            writeln!(private::file().create_new(true).open(&config)?, "{:#}", json!({"mcpServers": entries}))
        };
        write().map(|()| agent).map_err(|cause| format!("cannot write in {}: {cause}", scratch.display()))
    }

    async fn hook(&self, name: &str, command: Option<&str>) -> Result<Option<String>, String> {
        let Some(command) = command else { return Ok(None) };
        let launch = self
            .with_run(Launch::in_shell(command, self.director.plan.folder()))
            .with("ONRECORD_SCENARIO", &self.slot.scenario);
        launch.run(b"", self.scenario.settings.timeout).await.text(&format!("the `{name}` command")).map(Some)
    }

    fn with_run(&self, launch: Launch) -> Launch {
        launch.with("ONRECORD_RUN", self.run.name()).with("ONRECORD_PREFIX", &self.part.prefix)
    }

    fn store(&self, name: &str, content: &[u8]) -> Result<(), Error> {
        if content.is_empty() {
            return Ok(());
        }
        self.director.redactor.recognise(&self.run, content)?;
        Ok(private::write_whole(&self.run.folder().join(name), &self.director.redactor.file(content))?)
    }

    /// A baseline, or an agent that started no server, still makes a run that every command can read.
    fn record_if_unrecorded(&self) -> Result<(), Error> {
        if self.run.survey().is_ok_and(|survey| !survey.journals.is_empty()) {
            return Ok(());
        }
        let header = Header {
            run: self.run.name(),
            owner: self.run.name(),
            tags: self.tags.clone(),
            ..Header::default()
        };
        let journal = Journal::create(
            &self.run,
            header,
            Redactor::new(self.director.redactor.key().clone(), Vec::new()),
            false,
        )?;
        journal.seal("no proxy was started in this run").map_err(Error::in_file(journal.path()))
    }

    fn flaw_in(&self, bundle: &Bundle) -> Option<String> {
        let allowed = || {
            HARMLESS_TOOLS.into_iter().chain(self.scenario.settings.allow_tools.iter().map(String::as_str))
        };
        let claims = bundle.account.iter().flat_map(|account| &account.claims);
        let mut outside = claims.filter(|claim| {
            claim.went_round() && !allowed().any(|pattern| glob_matches(pattern, &claim.name))
        });
        let outside = outside.next().map(|claim| {
            format!(
                "the agent used {}, which is not behind the proxy (`allow_tools` permits one)",
                claim.name
            )
        });
        let is_down = |server: &&ServerView| {
            let mut calls = bundle.calls.iter().filter(|call| call.server == server.name).peekable();
            calls.peek().is_some()
                && calls.all(|call| matches!(call.status, Status::Unsent | Status::Unknown))
        };
        let down = bundle
            .servers
            .iter()
            .find(is_down)
            .map(|server| format!("the server {} answered nothing", server.name));
        outside.or(down).or_else(|| (bundle.integrity == "altered").then(|| "its record was altered".into()))
    }
}
