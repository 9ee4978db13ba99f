//! One connection, on which every wait has a time limit.

use std::collections::HashMap;
use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Config, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Address, Fault, tls};

/// The longest wait for a free connection, for a new one, and for each statement.
pub const TIMEOUT: Duration = Duration::from_secs(5);

static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).thread_name("store").enable_all().build());

pub(super) struct Connector {
    pub(super) place: String,
    pub(super) runtime: &'static Handle,
    config: Config,
    tls: MakeRustlsConnect,
}

impl Connector {
    pub(super) fn new(address: &Address, roots: Option<&str>) -> Result<Self, Fault> {
        let runtime = RUNTIME.as_ref().map_err(|cause| Fault(format!("cannot start a thread: {cause}")))?;
        let mut config = address.config.clone();
        // A standby would hand out locks of its own.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        config.application_name("onrecord").keepalives_idle(Duration::from_secs(30));
        let tls = tls::connector(address.check, roots)?;
        Ok(Self { place: address.place.clone(), runtime: runtime.handle(), config, tls })
    }

    pub(super) fn connect(&self) -> Result<Session, Fault> {
        let (client, connection) = wait(self.runtime, self.config.connect(self.tls.clone()))?;
        let driver = self.runtime.spawn(async { _ = connection.await });
        let session = Session { client, driver, runtime: self.runtime, statements: HashMap::new() };
        // With these limits, a machine that vanishes in a transaction does not keep the others waiting.
        session.run(&format!(
            "SET statement_timeout = {limit}; SET idle_in_transaction_session_timeout = {limit};
             SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
            limit = TIMEOUT.as_millis()
        ))?;
        Ok(session)
    }
}

/// Dropping it closes the connection, which rolls its transaction back and frees its locks.
pub(super) struct Session {
    pub(super) client: Client,
    /// Ends when the connection does.
    pub(super) driver: JoinHandle<()>,
    runtime: &'static Handle,
    statements: HashMap<&'static str, Statement>,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Session {
    /// For statements that have no text from outside in them.
    pub(super) fn run(&self, statements: &str) -> Result<(), Fault> {
        wait(self.runtime, self.client.batch_execute(statements))
    }

    pub(super) fn query(
        &mut self,
        query: &'static str,
        parameters: &[&(dyn ToSql + Sync)],
    ) -> Result<Vec<Row>, Fault> {
        if !self.statements.contains_key(query) {
            self.statements.insert(query, wait(self.runtime, self.client.prepare(query))?);
        }
        wait(self.runtime, self.client.query(&self.statements[query], parameters))
    }
}

/// Unlike the runtime's own `block_on`, this also works for a command that is inside another runtime.
fn wait<T>(
    runtime: &Handle,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Fault> {
    let _inside = runtime.enter();
    let limited = tokio::task::coop::unconstrained(tokio::time::timeout(TIMEOUT, work));
    let outcome = futures_executor::block_on(limited);
    Ok(outcome.map_err(|_| Fault(format!("it gave no answer in {} s", TIMEOUT.as_secs())))??)
}
